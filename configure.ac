AC_INIT([ptxopt], [0.2.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([build-aux/m4])
AC_CONFIG_SRCDIR([ir/ir.h])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_LEX([noyywrap])
AC_PROG_YACC
LT_INIT([disable-static])

PKG_CHECK_MODULES([DEPS], [glib-2.0 >= 2.72 jansson >= 2.13])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])
AC_CHECK_LIB([stdc++], [__cxa_demangle], [DEPS_LIBS="$DEPS_LIBS -lstdc++"],
  [AC_MSG_ERROR([libstdc++ is needed to demangle names; install g++])])

AC_ARG_WITH([cuda], [AS_HELP_STRING([--with-cuda=DIR],
  [the CUDA toolkit whose CUPTI headers capturing is built with (that of nvcc)])])
AS_CASE([$with_cuda], [''|yes], [
  AC_PATH_PROG([TOOLKIT_NVCC], [nvcc], [/usr/local/cuda/bin/nvcc], [$CUDA_HOME/bin:$PATH])
  with_cuda=$(dirname "$(dirname "$TOOLKIT_NVCC")")])
# Naming /usr/include again would upset the compiler's own order.
AS_CASE([$with_cuda], [no|/|/usr], [],
  [CUPTI_CPPFLAGS="-isystem $with_cuda/include -isystem $with_cuda/extras/CUPTI/include"])
saved_CPPFLAGS=$CPPFLAGS
CPPFLAGS="$CPPFLAGS $CUPTI_CPPFLAGS"
AS_IF([test "$with_cuda" != no],
  [AC_CHECK_TYPE([cuLaunchKernelEx_params], [have_cupti=yes], [], [[#include <cupti.h>]])])
CPPFLAGS=$saved_CPPFLAGS
AS_IF([test "$have_cupti" != yes],
  [AC_MSG_NOTICE([no CUPTI headers: check, tune and profile will need --launch or --capture])])
AC_SUBST([CUPTI_CPPFLAGS])
AM_CONDITIONAL([HAVE_CUPTI], [test "$have_cupti" = yes])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror])
AC_SUBST([WERROR])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
