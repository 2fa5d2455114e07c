dist_man_MANS = docs/ptxopt.1
dist_doc_DATA = README.md CHANGELOG.md
pagesdir = $(docdir)/docs
dist_pages_DATA = $(wildcard $(srcdir)/docs/*.md $(srcdir)/docs/*.svg)
