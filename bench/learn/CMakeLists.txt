add_executable(learn_examples examples.c)
target_link_libraries(learn_examples PRIVATE lw_train)
lw_strict(learn_examples)

# The workload's counts, which take a few minutes of CPU time.
set(profile ${CMAKE_CURRENT_BINARY_DIR}/workload.lw)
add_custom_command(OUTPUT ${profile} COMMAND lanewise run -q --engine cpu -o ${profile} $<TARGET_FILE:lanewise> train --launch
    DEPENDS lanewise USES_TERMINAL VERBATIM)

set(data ${PROJECT_SOURCE_DIR}/data)
add_custom_target(check-forest
    COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/against_sklearn.py $<TARGET_FILE:learn_examples> h100 ${profile}
            ${data}/readings/h100-sxm.readings
    DEPENDS learn_examples ${profile} USES_TERMINAL VERBATIM)

# Trains the shipped models again, as is due whenever the analytical model changes.
add_custom_target(models DEPENDS ${profile})
foreach(gpu h100-sxm h200)
    add_custom_command(TARGET models POST_BUILD
        COMMAND ${CMAKE_COMMAND} -E env LANEWISE_CONFIG=${CMAKE_CURRENT_BINARY_DIR} $<TARGET_FILE:lanewise> train --gpu ${gpu}
                --profile ${profile} --readings ${data}/readings/${gpu}.readings -o ${data}/models/${gpu}.model VERBATIM)
endforeach()
