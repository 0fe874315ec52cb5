include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)

lw_library(learn USES lw_model)
file(GLOB models CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/data/models/*.model)
lw_embed(lw_learn shipped_models ${models})
