# List this folder's sources and headers, each as src/precond/NAME.
# They are compiled once per scalar type, into libbjd and libbjd_complex.
library_files +=
