"""submission → plan → observations → outcomes → report"""
