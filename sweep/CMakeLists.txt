sl_layer(sweep USES sl_agent sl_formats sl_providers)

file(GLOB page_files CONFIGURE_DEPENDS report/page/*)
set_source_files_properties(report/assets.c PROPERTIES
    OBJECT_DEPENDS "${page_files}"
    COMPILE_DEFINITIONS SL_PAGE_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/report/page")
