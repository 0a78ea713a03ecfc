name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    container: debian:12 # whose sources the wheels' libraries are built from
    strategy:
      matrix:
        processor: [x86_64, aarch64]
    steps:
      - run: apt-get update && apt-get install --yes --no-install-recommends ca-certificates git make
      - uses: actions/checkout@v4
      - run: make wheel-${{ matrix.processor }}
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ matrix.processor }}
          path: dist/*.whl
          if-no-files-found: error

  try:
    needs: build
    strategy:
      matrix:
        runner: [ubuntu-22.04, ubuntu-22.04-arm]
        python: ["3.10", "3.11", "3.x"]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Choose the wheel that fits, and install it
        run: |
          pip download --no-index --no-deps --find-links dist --dest chosen camber
          pip install chosen/*.whl
      - run: camber demo
      - run: python -c "import camber; camber.load('camber-demo/toy_driving.onnx')"

  publish:
    if: github.ref_type == 'tag'
    needs: try
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/*.whl --repo "$GITHUB_REPOSITORY" --draft --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
