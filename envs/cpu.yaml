# The rules' environment under `--software-deployment-method conda`, for runs that have no GPU.
# lstm-ls itself is not installed here: jobs run the code that launched them.
channels: [conda-forge]
dependencies:
  - python=3.11
  - openjdk
  - pytorch-cpu>=2.9
  - torchvision>=0.24
  - pip
  - pip:
      - av>=18.1
      - dask[distributed]>=2026.1
      - faiss-cpu>=1.15
      - filelock>=3.13
      - h5py>=3.11
      - huggingface-hub>=1.0
      - jinja2>=3.1
      - matplotlib>=3.9
      - numpy>=2.0
      - opencv-python-headless>=4.10
      - openpyxl>=3.1
      - pandas>=3.0
      - pillow>=11
      - pyarrow>=20
      - pycocoevalcap==1.2
      - pydantic>=2.10
      - pyyaml>=6
      - regex>=2024.11
      - requests>=2.32
      - safetensors>=0.5
      - scipy>=1.14
      - timm>=1.0.20
      - tokenizers>=0.22
      - tqdm>=4.66
      - transformers>=5,<6
      - zarr>=3.1,<4
