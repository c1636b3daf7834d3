AC_PREREQ([2.69])
AC_INIT([cudalua], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([build-aux/m4])
AC_CONFIG_SRCDIR([src/bind/open.c])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

# Make and Libtool split these folders' names into words, and pass them to the shell as they are.
for name in prefix exec_prefix bindir libdir includedir datarootdir datadir mandir; do
  eval "folder=\$$name"
  AS_CASE([$(printf '%s.' "$folder" | sed 's/\${[[a-z_]]*}//g')],
    [*[[[:space:]\"\#\$\&\'\`\\\|\;\(\)\<\>\*\?\:]]*],
    [AC_MSG_ERROR([cannot install with $name '$folder': choose a folder whose name has no spaces, quotes, colons or other characters that are special to the shell])])
done

AC_PROG_CC
AC_OPENMP
AM_PROG_AR
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG

# Distributions disagree on the name of Lua's pkg-config file.
AC_MSG_CHECKING([for the pkg-config name of Lua 5.4])
lua_package=none
for name in lua5.4 lua-5.4 lua54 lua; do
  PKG_CHECK_EXISTS([$name >= 5.4 $name < 5.5], [lua_package=$name; break])
done
AC_MSG_RESULT([$lua_package])
PKG_CHECK_MODULES([LUA], [$lua_package], [],
  [AC_MSG_ERROR([Lua 5.4's headers were not found: install liblua5.4-dev, or set LUA_CFLAGS and LUA_LIBS])])
AS_IF([test "$lua_package" = none], [lua_package=])
AC_SUBST([lua_package])
AC_ARG_VAR([LUA], [the Lua 5.4 interpreter, for the cudalua command and for make check])
AC_PATH_PROGS([LUA], [lua5.4 lua54 lua], [lua5.4])

PKG_CHECK_MODULES([PNG], [libpng >= 1.6], [], [AC_MSG_ERROR([libpng 1.6 was not found: install libpng-dev])])
PKG_CHECK_MODULES([JPEG], [libjpeg], [], [AC_MSG_ERROR([libjpeg-turbo was not found: install libjpeg-dev])])
PKG_CHECK_MODULES([ZIP], [libzip >= 1.7], [], [AC_MSG_ERROR([libzip 1.7 was not found: install libzip-dev])])
PKG_CHECK_MODULES([XXHASH], [libxxhash >= 0.8], [], [AC_MSG_ERROR([xxHash 0.8 was not found: install libxxhash-dev])])
PKG_CHECK_MODULES([FFI], [libffi >= 3.2], [], [AC_MSG_ERROR([libffi was not found: install libffi-dev])])
AC_ARG_WITH([mpi], [AS_HELP_STRING([--without-mpi], [leave out cudalua.mpi, even if MPI is found])], [], [with_mpi=check])
have_mpi=no
AS_IF([test "$with_mpi" != no], [
  mpi_package=mpi
  for name in mpi-c ompi-c mpich; do
    PKG_CHECK_EXISTS([$name], [mpi_package=$name; break])
  done
  PKG_CHECK_MODULES([MPI], [$mpi_package], [have_mpi=yes],
    [AS_IF([test "$with_mpi" = yes], [AC_MSG_ERROR([MPI was not found: install libopenmpi-dev, or set MPI_CFLAGS and MPI_LIBS])],
      [AC_MSG_NOTICE([MPI was not found, so cudalua.mpi is left out])])])])
AM_CONDITIONAL([HAVE_MPI], [test "$have_mpi" = yes])
AC_SEARCH_LIBS([dlopen], [dl])
LIBS="$LIBS -lm"

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
