# Nearly all of the server's time is spent in ggml. The rest is compiled with -O1, which shortens the build.
add_compile_options(-O3)
