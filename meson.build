project(
  'cart-trees',
  'c',
  'cython',
  version: '0.3.0',
  meson_version: '>=1.13',
  default_options: ['buildtype=release'],
)

fs = import('fs')
py = import('python').find_installation(pure: false)
compiler = meson.get_compiler('c')
dependencies = [dependency('numpy'), compiler.find_library('m', required: false)]

checked = get_option('checked').to_string('True', 'False')
cython_args = [
  '-Xlanguage_level=3',
  '-Xcdivision=True',
  '-Xwraparound=False',
  '-Xboundscheck=' + checked,
  '-Xinitializedcheck=' + checked,
  '-Xauto_pickle=False',
  '-Xfreethreading_compatible=True',
  '-I' + meson.current_source_dir(),
]

c_args = ['-DNPY_NO_DEPRECATED_API=NPY_2_0_API_VERSION'] + compiler.get_supported_arguments(
  '-ffp-contract=off',  # Fused multiply-add would change the bits of a gain between machines.
  '-fno-math-errno',
  '-fno-trapping-math',  # This lets comparisons become selects. It changes no result.
  '-fno-strict-aliasing',
  '-funroll-loops',
)
link_args = []
if get_option('checked')
  link_args = ['-fsanitize=address,undefined,float-cast-overflow', '-fno-sanitize-recover=all']
  c_args += link_args + ['-O1', '-g']
endif

# Cython's own support code is compiled once, and every other module imports it.
cython_support = custom_target(
  output: 'cython_support.c',
  command: [
    meson.get_compiler('cython').cmd_array(),
    '-Xfreethreading_compatible=True',
    '--generate-shared=@OUTPUT@',
  ],
)
py.extension_module(
  'cython_support',
  cython_support,
  install: true,
  subdir: 'cart/_utils',
)

foreach kernel : [
  '_dask/node_step',
  '_dask/partition_node',
  '_engine/criteria/table',
  '_engine/data/binning',
  '_engine/data/sorting',
  '_engine/data/sparse_entries',
  '_engine/grow/best_first',
  '_engine/grow/builder',
  '_engine/grow/general_step',
  '_engine/grow/node_step',
  '_engine/grow/node_store',
  '_engine/grow/partition',
  '_engine/grow/presorted_step',
  '_engine/grow/significance',
  '_engine/grow/surrogates',
  '_engine/node/context',
  '_engine/node/statistics',
  '_engine/search/categorical/medians',
  '_engine/search/categorical/search',
  '_engine/search/categorical/statistics',
  '_engine/search/column_search',
  '_engine/search/histogram/build',
  '_engine/search/histogram/refine',
  '_engine/search/histogram/scan',
  '_engine/search/histogram/search',
  '_engine/search/medians',
  '_engine/search/presorted',
  '_engine/search/scan',
  '_engine/search/sparse',
  '_input/table',
  '_inspect/grouped_impurity',
  '_model/compact_tree',
  '_model/predictor',
  '_model/traversal',
  '_model/weakest_link',
  '_splitter',
  '_tree',
  '_utils/buffers',
  '_utils/thread_pool',
]
  py.extension_module(
    fs.name(kernel),
    'cart' / kernel + '.pyx',
    build_subdir: fs.parent('kernels' / kernel),
    c_args: c_args,
    cython_args: cython_args + ['--shared=cart._utils.cython_support'],
    dependencies: dependencies,
    link_args: link_args,
    install: true,
    subdir: fs.parent('cart' / kernel),
  )
endforeach

install_subdir('cart', install_dir: py.get_install_dir(), install_tag: 'python-runtime')
