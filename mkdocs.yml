site_name: vkops
site_description: GPU arrays for Python on every vendor's GPU, through Vulkan
site_dir: build/site
use_directory_urls: false
strict: true
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          # The source is read and not imported, so the site builds without a device.
          paths: [.]
          options:
            allow_inspection: false
            extensions: [tools/reference.py]
            filters: ["!^_", "^__call__$"]
            heading_level: 1
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

nav:
  - Home: index.md
  - Basics:
      - Install and troubleshoot: install.md
      - NumPy and the Array API: numpy.md
      - jit: jit.md
      - Lengths that change: dynamic.md
      - The first call: first-call.md
      - Autograd: autograd.md
      - Other libraries and platforms: ecosystem.md
      - AMD, Intel and Apple GPUs: vendors.md
      - Tuning: tuning.md
      - Accuracy: accuracy.md
      - Emulated float64: float64.md
      - Benchmarks: benchmarks.md
      - NumPy programs: programs.md
  - Array functions:
      - Elementwise ops: elementwise.md
      - Reductions: reductions.md
      - Indexing: indexing.md
      - Matrix products: matmul.md
      - Linear algebra: linalg.md
      - Fourier transforms: fft.md
      - Sorting and sets: sorting.md
      - Histograms and interpolation: histograms.md
      - Numerical functions: numerics.md
      - Special functions: special.md
      - Random numbers: random.md
  - Signals:
      - Convolution and spectra: signal.md
      - Recursive filters and resampling: filtering.md
  - Images:
      - Dilation and erosion: morphology.md
      - Filters: ndimage.md
      - Geometric transforms: interpolation.md
      - Regions: regions.md
      - Measurements: measurements.md
  - Neural networks:
      - Training: training.md
      - Functions: nn.md
      - Convolution: convolution.md
      - Pooling and resizing: pooling.md
      - ONNX: onnx.md
  - Other layouts:
      - Sparse arrays: sparse.md
      - Sparse solvers: solvers.md
      - Packed arrays: packed.md
  - Extending:
      - Writing a shader: shaders.md
      - Architecture: architecture.md
      - Adding an op: adding-an-op.md
  - Reference:
      - What is stable: stability.md
      - vkops: reference/vkops.md
      - vkops.fft: reference/fft.md
      - vkops.lib.stride_tricks: reference/stride_tricks.md
      - vkops.linalg: reference/linalg.md
      - vkops.morphology: reference/morphology.md
      - vkops.ndimage: reference/ndimage.md
      - vkops.nn: reference/nn.md
      - vkops.onnx: reference/onnx.md
      - vkops.optim: reference/optim.md
      - vkops.packed: reference/packed.md
      - vkops.random: reference/random.md
      - vkops.signal: reference/signal.md
      - vkops.sparse: reference/sparse.md
      - vkops.sparse.linalg: reference/sparse_linalg.md
      - vkops.special: reference/special.md
