FROM python:3.12-slim
COPY . /grader
RUN bash /grader/setup.sh && chmod -R a+rX /grader
ENTRYPOINT ["bash", "/grader/run_grader"]
