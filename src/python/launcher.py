"""The wheel's command bjd. It finds the program in the package, without the time of an import."""

import importlib.util
import os
import signal
import sys

package = importlib.util.find_spec("bjd")
if package is None or package.origin is None:
    sys.exit("bjd: this Python does not find the package bjd")
for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
    signal.signal(ignored_by_python, signal.SIG_DFL)
os.execv(os.path.join(os.path.dirname(package.origin), "bin", "bjd"), sys.argv)
