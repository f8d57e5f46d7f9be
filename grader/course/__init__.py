"""LMS download → many grades → gradebook, feedback, class report"""
