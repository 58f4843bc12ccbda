project(
  'cart-trees',
  'c',
  'cython',
  version: '0.2.0',
  meson_version: '>=1.3',
  default_options: ['buildtype=release'],
)

fs = import('fs')
py = import('python').find_installation(pure: false)
compiler = meson.get_compiler('c')
dependencies = [dependency('numpy'), compiler.find_library('m', required: false)]

checked = get_option('checked').to_string().replace('true', 'True').replace('false', 'False')
cython_args = [
  '-Xlanguage_level=3',
  '-Xcdivision=True',
  '-Xwraparound=False',
  '-Xboundscheck=' + checked,
  '-Xinitializedcheck=' + checked,
  '-Xauto_pickle=False',
  '-I' + meson.current_source_dir(),
]

c_args = ['-DNPY_NO_DEPRECATED_API=NPY_2_0_API_VERSION'] + compiler.get_supported_arguments(
  '-ffp-contract=off',  # Fused multiply-add would change the bits of a gain between machines.
  '-fno-math-errno',
  '-fno-trapping-math',  # Lets comparisons become selects. It changes no result.
  '-fno-strict-aliasing',
  '-funroll-loops',
)
link_args = []
if get_option('checked')
  link_args = ['-fsanitize=address,undefined,float-cast-overflow', '-fno-sanitize-recover=all']
  c_args += link_args + ['-O1', '-g']
endif

foreach kernel : [
  '_dask/partition_kernels',
  '_dask/split_finder',
  '_engine/criteria/problem',
  '_engine/criteria/statement',
  '_engine/criteria/summary',
  '_engine/data/binning',
  '_engine/data/grid',
  '_engine/data/sorting',
  '_engine/grow/best_first',
  '_engine/grow/builder',
  '_engine/grow/growth',
  '_engine/grow/partition',
  '_engine/grow/presorted',
  '_engine/grow/significance',
  '_engine/grow/strategy',
  '_engine/grow/surrogates',
  '_engine/search/categorical/items',
  '_engine/search/categorical/level_medians',
  '_engine/search/categorical/level_order',
  '_engine/search/categorical/levels',
  '_engine/search/contest',
  '_engine/search/even_scan',
  '_engine/search/histogram/bin_search',
  '_engine/search/histogram/histogram',
  '_engine/search/histogram/sifting',
  '_engine/search/histogram/slices',
  '_engine/search/histogram/survey',
  '_engine/search/medians',
  '_engine/search/scan',
  '_engine/search/sparse',
  '_input/table',
  '_inspect/grouped_loss',
  '_model/nodes',
  '_model/paths',
  '_model/predictor',
  '_model/router',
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
    c_args: c_args,
    cython_args: cython_args,
    dependencies: dependencies,
    link_args: link_args,
    install: true,
    subdir: fs.parent('cart' / kernel),
  )
endforeach

install_subdir('cart', install_dir: py.get_install_dir(), install_tag: 'python-runtime')
