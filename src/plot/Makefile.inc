# The installed script names the Python that configure found.
bin_SCRIPTS = bjd-plot
bjd-plot: src/plot/bjd_plot.py Makefile
	$(AM_V_GEN)sed '1s|.*|#!$(PYTHON_COMMAND)|' $< >$@ && chmod +x $@
PYTHON_COMMAND = $(if $(filter /%,$(PYTHON)),,/usr/bin/env )$(PYTHON)

CLEANFILES += bjd-plot
dist_man_MANS += docs/bjd-plot.1
TESTS += tests/programs/test_plot.py
EXTRA_DIST += src/plot/bjd_plot.py tests/programs/test_plot.py
