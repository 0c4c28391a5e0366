# The workflow's environment, at the tested versions. `make` builds .venv from this file, and
# `snakemake --use-conda` runs its jobs in it. Snakemake builds from a copy of the file and rebuilds
# when its content changes, so the packages are listed here and not in an included file.
channels:
  - conda-forge
dependencies:
  # gensim has no build for Python 3.15, and only conda-forge has one for 3.14.
  - python=3.14
  - gensim=4.4.0
  # conda-forge's gensim depends on these two, so pip must not replace them.
  - numpy=2.5.5
  - scipy=1.18.1
  # MKL selects kernels of half the speed on AMD's processors.
  - libblas=*=*openblas
  - pip
  - pip:
      - click==8.5.1
      - diskcache==5.6.4
      - genesets==0.1.1
      - goatools==1.6.9
      - hpo3==1.5.1
      - huggingface-hub==2.10.0
      - jinja2==3.1.6
      - matplotlib==3.11.2
      - networkx==3.7
      - numba==0.68.1
      - onnxruntime==1.32.0
      - pandas==3.1.2
      - phrank==1.6
      - platformdirs==4.16.0
      - pooch==1.9.0
      - pydantic==2.14.4
      - python-calamine==0.12.0
      - pyyaml==6.0.5
      - rapidfuzz==4.1.0
      - rdflib==7.6.0
      - requests==2.34.2
      - scikit-learn==1.10.0
      - seaborn==0.13.2
      - tabulate==0.10.0
      - threadpoolctl==3.8.0
      - tokenizers==1.0.1
      - torch==2.16.0
      - tqdm==4.70.2
      - xlsxwriter==3.3.8
