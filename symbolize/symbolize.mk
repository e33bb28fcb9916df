TOOLS_LIBS += -ldeflate -lzstd
