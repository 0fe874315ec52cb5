# The demangler comes from the static C++ runtime, so no program gains a dependency on libstdc++.
lw_library(symbol USES lw_base supc++)
target_link_options(lw_symbol INTERFACE LINKER:--exclude-libs,libsupc++.a)
