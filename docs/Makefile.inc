# Add pages of the manual to dist_doc_DATA as docs/NAME.md, and man pages to dist_man_MANS.
dist_doc_DATA +=
dist_man_MANS +=
dist_doc_DATA += docs/files.md
dist_man_MANS += docs/bjd.1
dist_doc_DATA += docs/options.md docs/api.md docs/migrating.md
