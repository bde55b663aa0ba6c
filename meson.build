project(
  'fairk',
  'c', 'cython',
  version: '0.3.0',
  meson_version: '>=1.3',
  default_options: ['buildtype=release', 'c_std=gnu11'],
)

cc = meson.get_compiler('c')
if cc.get_argument_syntax() != 'gcc'
  error(
    'fairk needs GCC or Clang for its vector types and threads, and cannot be built with ' + cc.get_id() + '.',
    'On Windows, install MinGW-w64\'s GCC (MSYS2 has it as mingw-w64-ucrt-x86_64-gcc), put it on the PATH, and set CC=gcc.',
  )
endif

py = import('python').find_installation(pure: false)

# Exact distances round each product and each sum, so the compiler may not fuse the two.
add_project_arguments('-ffp-contract=off', '-fno-math-errno', language: 'c')

if host_machine.system() == 'windows'
  # GCC cannot align the stack for AVX there. MinGW's own libraries are linked in, since users will not have them.
  add_project_arguments(cc.get_supported_arguments('-Wa,-muse-unaligned-vector-move'), language: 'c')
  add_project_link_arguments('-static', language: 'c')
endif

checks = get_option('bounds_checks') ? 'True' : 'False'
add_project_arguments(
  '-3', '-Xcdivision=True', '-Xwraparound=False', '-Xauto_pickle=False', '-Xfreethreading_compatible=True',
  '-Xboundscheck=' + checks,
  '-Xinitializedcheck=' + checks,
  language: 'cython',
)

install_subdir(
  'fairk',
  install_dir: py.get_install_dir(),
  install_tag: 'python-runtime',
  exclude_directories: ['_core', '__pycache__'],
  exclude_files: ['meson.build', 'cython_api.pyx'],
)
subdir('fairk')
