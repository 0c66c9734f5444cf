import signal

# A shell starts a background job with Ctrl-C ignored. Its children inherit that, and some tests send one.
signal.signal(signal.SIGINT, signal.default_int_handler)
