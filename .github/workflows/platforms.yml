# Builds and tests padless natively on each platform that has a wheel. It publishes nothing.
name: Platforms

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: ubuntu-24.04
          - os: ubuntu-24.04-arm
          - os: macos-15
          - os: windows-2025
            toolset: -T ClangCL
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    env:
      CMAKE_BUILD_PARALLEL_LEVEL: 3
      ORT_DISABLE_TELEMETRY: 1
      HF_HUB_DISABLE_TELEMETRY: 1
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      - name: Build and test the library
        run: |
          cmake -S . -B build/native ${{ matrix.toolset }} -DCMAKE_BUILD_TYPE=Release -DPADLESS_BUILD_BENCHMARKS=OFF
          cmake --build build/native --config Release
          ctest --test-dir build/native -C Release --output-on-failure --no-tests=error -R 'conformance|_tests'

      - name: Link the installed package with the default compiler, which on Windows is MSVC
        run: |
          cmake --install build/native --config Release --prefix build/prefix
          mkdir build/consumer
          cp tests/package/{CMakeLists.txt,variables.cmake,version.c,delegate.c} examples/{three_steps.cc,causal_conv.c} build/consumer
          cmake -S build/consumer -B build/consumer/out -DCMAKE_PREFIX_PATH="$GITHUB_WORKSPACE/build/prefix"
          cmake --build build/consumer/out --config Release --target three_steps causal_conv

      - name: Build and test the Python package
        run: |
          pip install . pytest onnx onnxruntime ai-edge-litert
          PADLESS_PLUGIN=$(python -c "import padless.onnxruntime as m; print(m.get_library_path())")
          PADLESS_DELEGATE=$(python -c "import padless.litert as m; print(m.get_library_path())")
          export PADLESS_PLUGIN PADLESS_DELEGATE
          pytest -q tests/python/test_{operators,plugin,run,litert}.py
          pytest -q tests/onnxruntime/test_random_graphs.py
          pytest -q tests/litert
