add_library(printing_tool MODULE tool.cpp)
kdslash_add_pytest(cli ENVIRONMENT PYTEST_ADDOPTS=-rs "KDSLASH_TOOL=$<TARGET_FILE:printing_tool>")
