# Each source is compiled once for every instruction set, and names its table with VARIANT(name).
tile_sources = files(
  'bins.c',
  'components.c',
  'exact.c',
  'products.c',
  'rows.c',
  'scan.c',
  'screen.c',
)

instruction_sets = {'portable': []}
if host_machine.cpu_family() == 'x86_64'
  instruction_sets += {
    'avx2': ['-mavx2', '-mfma'],
    'avx512': ['-mavx512f', '-mavx512dq', '-mavx512bw', '-mavx512vl', '-mfma'],
  }
endif

# Without traps to preserve, the compiler can turn a choice between two values into a vector blend.
simd = []
foreach name, flags : instruction_sets
  simd += static_library(
    'tiles_' + name,
    tile_sources,
    c_args: flags + ['-fno-trapping-math', '-DINSTRUCTION_SET=' + name],
    gnu_symbol_visibility: 'hidden',
  )
endforeach
