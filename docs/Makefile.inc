# Add pages of the manual to dist_doc_DATA as docs/NAME.md, and man pages to dist_man_MANS.
dist_doc_DATA += README.md CONTRIBUTING.md docs/api.md docs/architecture.md docs/checkpoints.md \
  docs/clusters.md docs/completeness.md docs/files.md docs/installing.md docs/method.md docs/migrating.md \
  docs/options.md docs/performance.md docs/troubleshooting.md docs/convergence.png
dist_doc_DATA += CHANGELOG.md docs/factorization.md docs/intervals.md docs/stiffness.md docs/vibration.md
dist_doc_DATA += docs/accuracy.md docs/left-vectors.md docs/preprocessing.md docs/testing.md docs/wheel-notice.txt
dist_man_MANS += docs/bjd.1
