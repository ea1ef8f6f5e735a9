# Compiles the helper and the agent, which would otherwise take a second or more for each recording.
set(compiled_code ${CMAKE_CURRENT_BINARY_DIR}/erltrace_compiled)
execute_process(COMMAND ${ERL} -noshell -boot no_dot_erlang -eval
                "{module, _} = code:ensure_loaded(compile), io:put_chars(erlang:system_info(otp_release)), halt()"
                -env ERL_CRASH_DUMP_SECONDS 0 OUTPUT_VARIABLE otp_release ERROR_QUIET)
if(otp_release GREATER_EQUAL 25)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/agent)
  add_custom_command(OUTPUT ${compiled_code} DEPENDS agent ${agent_files} VERBATIM
    COMMAND ${CMAKE_COMMAND} -E remove_directory ${folder}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${folder}
    COMMAND ${CMAKE_COMMAND} -E copy ${agent_files} ${folder}
    COMMAND ${ERL} -noshell -boot no_dot_erlang -eval
            "{ok, #{ship := Ship}} = file:script(\"agent/erltrace_code.script\"), Ship(\"agent\", \".\"), halt()")
else()
  # The file is there all the same, so that installing replaces the code of an earlier build.
  file(GENERATE OUTPUT ${compiled_code} CONTENT "This build had no Erlang to compile with.\n")
endif()
