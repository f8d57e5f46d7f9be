"""submission → definitions → confined child → plain values → compare → report"""
