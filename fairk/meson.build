# Cython's support code for memoryviews is compiled once here, instead of once in every module.
support = custom_target(
  output: '_cython_support.c',
  command: meson.get_compiler('cython').cmd_array() + [
    '-3', '-Xfreethreading_compatible=True', '--generate-shared=@OUTPUT@',
  ],
)
py.extension_module('_cython_support', support, subdir: 'fairk', install: true)

cython_args = ['-I', meson.project_source_root(), '--shared=fairk._cython_support']

subdir('_core')

py.extension_module(
  'cython_api',
  'cython_api.pyx',
  cython_args: cython_args + ['--module-name', 'fairk.cython_api'],
  include_directories: '_core/simd',
  subdir: 'fairk',
  install: true,
)
