FROM python:3.12-slim
COPY . /grader
# Coursera chooses the user. Without Landlock, that user deletes the solution's files once it has read them.
RUN bash /grader/setup.sh && chmod -R a+rX /grader && find /grader/private/assignment/reference -type d -exec chmod a+w {} +
ENTRYPOINT ["bash", "/grader/run_grader"]
