AC_INIT([preprof], [0.1.0])
AC_CONFIG_SRCDIR([format/stream/stream.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_CANONICAL_HOST
AS_CASE([$host],
	[x86_64-*-linux-gnu], [first_glibc=2.2.5],
	[aarch64-*-linux-gnu], [first_glibc=2.17],
	[AC_MSG_ERROR([preprof needs Linux with glibc, on x86-64 or arm64; this is $host])])
AC_DEFINE_UNQUOTED([PP_FIRST_GLIBC], ["GLIBC_$first_glibc"], [The oldest version of glibc's symbols on this CPU.])
AM_CONDITIONAL([X86_64], [test "$host_cpu" = x86_64])
AM_CONDITIONAL([AARCH64], [test "$host_cpu" = aarch64])

AC_PROG_CC
AM_PROG_AR
AC_SUBST([ARFLAGS], [cr])
AC_PROG_RANLIB
AC_CHECK_TOOL([NM], [nm], [nm])

dnl A linker may pack relocations by default, in a form that glibc before 2.36 does not load.
saved_LDFLAGS=$LDFLAGS LDFLAGS="$LDFLAGS -Wl,--fatal-warnings,-z,nopack-relative-relocs"
AC_LINK_IFELSE([AC_LANG_PROGRAM()], [AC_SUBST([NO_RELR], ['-Wl,-z,nopack-relative-relocs'])])
LDFLAGS=$saved_LDFLAGS

AC_ARG_ENABLE([tools], [AS_HELP_STRING([--disable-tools],
	[build only the libraries and preprof-run, which need nothing but a C compiler])])
AM_CONDITIONAL([TOOLS], [test "$enable_tools" != no])
AS_IF([test "$enable_tools" != no], [
	PKG_CHECK_MODULES([TOOLS],
		[glib-2.0 >= 2.72 gio-unix-2.0 capstone libarchive libdw libelf jansson libprotobuf-c zlib libdeflate libzstd], [],
		[AC_MSG_ERROR([$TOOLS_PKG_ERRORS
On Debian, scripts/packages installs all that the build needs. --disable-tools needs none of it.])])
	PKG_CHECK_MODULES([CURSES], [ncursesw], [], [AC_MSG_ERROR([ncursesw is missing (Debian: libncurses-dev)])])
	AC_CHECK_LIB([iberty], [cplus_demangle], [TOOLS_LIBS="$TOOLS_LIBS -liberty -lm"],
		[AC_MSG_ERROR([libiberty is missing (Debian: libiberty-dev)])])
	AC_CHECK_PROG([PROTOC_C], [protoc-c], [protoc-c])
	AS_IF([test -z "$PROTOC_C"], [AC_MSG_ERROR([protoc-c is missing (Debian: protobuf-c-compiler)])])
])

dnl What is looked for above is required: without it there is no Makefile, and configure must run again.
dnl A package that the build can do without may come later, so make looks for it each time it is needed.
AC_SUBST([CHECK_LIBS], ['$(call find_package,check,Check is missing (Debian: check))'])

AC_ARG_VAR([LOG_COMPILER], [the emulator in which `make check` runs the unit tests of a cross build])
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])
AC_ARG_ENABLE([sanitizers],
	[AS_HELP_STRING([--enable-sanitizers], [build the tools and unit tests with ASan and UBSan])])
AS_IF([test "$enable_sanitizers" = yes],
	[AC_SUBST([SANITIZE], ['-fsanitize=address,undefined -fno-sanitize-recover=all'])])

dnl The way from bindir to libdir. Their values name other variables.
BIN_TO_LIB=$(
	test "$prefix" = NONE && prefix=$ac_default_prefix
	test "$exec_prefix" = NONE && exec_prefix=$prefix
	for round in 1 2; do eval "bindir=\"$bindir\" libdir=\"$libdir\""; done
	realpath -m -s --relative-to="$bindir" "$libdir")
AC_SUBST([BIN_TO_LIB])

AC_CONFIG_FILES([Makefile preprof.pc])
AC_OUTPUT
