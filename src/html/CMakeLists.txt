include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)

find_library(LW_ZLIB NAMES libz.a z REQUIRED)
find_path(LW_D3_DIR d3-scale/dist/d3-scale.min.js PATHS /usr/share/nodejs /usr/lib/nodejs NO_CMAKE_FIND_ROOT_PATH
          DOC "The folder that holds D3's modules, such as a node_modules")

# Each module comes after those that it uses. Later releases of D3 do without d3-collection.
set(libraries "")
foreach(module array collection color dispatch ease format interpolate path selection time time-format timer
               axis drag scale shape transition zoom)
    set(file ${LW_D3_DIR}/d3-${module}/dist/d3-${module}.min.js)
    if(EXISTS ${file})
        list(APPEND libraries ${file})
    elseif(NOT module STREQUAL collection)
        message(WARNING "d3-${module} was not found, so this build will refuse --format html. `make setup` installs it.")
        unset(LW_D3_DIR CACHE) # look again next time
        set(libraries "")
        break()
    endif()
endforeach()
file(GLOB_RECURSE styles CONFIGURE_DEPENDS page/*.css)
file(GLOB_RECURSE scripts CONFIGURE_DEPENDS page/*.js)

lw_library(html USES lw_report lw_predict lw_cache ${LW_ZLIB})
lw_embed(lw_html html_libraries ${libraries})
lw_embed(lw_html html_styles ${styles})
lw_embed(lw_html html_scripts ${scripts})
