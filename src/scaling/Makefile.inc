bin_SCRIPTS += bjd-scaling
bjd-scaling: src/scaling/bjd_scaling.py Makefile
	$(python_script)

CLEANFILES += bjd-scaling
dist_man_MANS += docs/bjd-scaling.1
TESTS += tests/programs/test_scaling.py
EXTRA_DIST += src/scaling/bjd_scaling.py tests/programs/test_scaling.py
