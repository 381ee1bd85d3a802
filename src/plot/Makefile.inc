bin_SCRIPTS += bjd-plot
bjd-plot: src/plot/bjd_plot.py Makefile
	$(python_script)

CLEANFILES += bjd-plot
dist_man_MANS += docs/bjd-plot.1
TESTS += tests/programs/test_plot.py
EXTRA_DIST += src/plot/bjd_plot.py tests/programs/test_plot.py
