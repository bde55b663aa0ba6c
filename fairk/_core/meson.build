subdir('simd')

# Each package lists its modules: a .pyx, with a .pyi if Python calls it and a .pxd if other kernels do.
kernels = {}
subdir('runtime')
subdir('geometry')
subdir('counting')
subdir('audits')
subdir('objectives')
subdir('coverage')
subdir('repair')
subdir('spectral')
subdir('balance')

threads = dependency('threads')
fs = import('fs')
py.install_sources('__init__.py', subdir: 'fairk/_core')
foreach package, modules : kernels
  py.install_sources(package / '__init__.py', subdir: 'fairk/_core' / package)
  foreach name : modules
    py.extension_module(
      name,
      package / name + '.pyx',
      cython_args: cython_args + ['--module-name', 'fairk._core.@0@.@1@'.format(package, name)],
      include_directories: ['simd', 'runtime'],
      link_with: simd,
      dependencies: threads,
      subdir: 'fairk/_core' / package,
      install: true,
    )
    if fs.exists(package / name + '.pyi')
      py.install_sources(package / name + '.pyi', subdir: 'fairk/_core' / package)
    endif
  endforeach
endforeach
