import signal

# A test run started in the background ignores Ctrl-C, and would hand that down to every command that it starts.
signal.signal(signal.SIGINT, signal.default_int_handler)
