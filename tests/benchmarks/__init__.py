"""Speed against peers, outside the test run: python -m tests.benchmarks"""
