# Each folder is a layer, and may use only the layer that it names with USES and those below that.
#
# src/ itself is on no include path. A layer publishes its headers through a folder of one-line
# headers in the build tree, which only the layers above it are given. So an include that points
# upward is not found, and the build fails.
function(add_layer layer)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;FILES")
  set(published ${PROJECT_BINARY_DIR}/layers/${layer})
  list(TRANSFORM arg_FILES PREPEND ${layer}/)
  if(WIN32) # The command does not record there.
    list(FILTER arg_FILES EXCLUDE REGEX "^cli/record/|^live/(channel|helper|release[_a-z]*\\.c|stream/stream)")
  else()
    list(REMOVE_ITEM arg_FILES cli/record_refusal.c)
  endif()
  foreach(file IN LISTS arg_FILES)
    if(file MATCHES "\\.h$")
      set(header ${CMAKE_CURRENT_SOURCE_DIR}/${file})
      configure_file(published_header.in ${published}/${file} @ONLY)
    endif()
  endforeach()
  add_library(${layer} STATIC ${arg_FILES})
  target_include_directories(${layer} PUBLIC ${published})
  target_link_libraries(${layer} PUBLIC ${arg_USES})
endfunction()

# The layers take only GLib's headers, and each program or plugin says where the library comes from.
add_layer(platform FILES platform.h processes.h streams.c)
target_include_directories(platform SYSTEM PUBLIC ${GLIB_INCLUDE_DIRS})
if(WIN32)
  target_sources(platform PRIVATE platform/windows.c)
else()
  target_sources(platform PRIVATE platform/posix.c platform/posix_permissions.c
    platform/posix_processes.c)
endif()

add_layer(etf USES platform PkgConfig::ZLIB FILES
  alias.h bytes.c bytes.h chars.c chars.h checked.c checked.h embedded.c embedded.h envelope.c
  envelope.h hash.c hash.h iodata.c iodata.h reader.c reader.h term.c term.h token.h writer.c
  writer.h)

add_layer(syntax USES etf FILES
  arguments.c arguments.h chardata.c chardata.h elixir.c elixir_literal.c elixir_literal.h
  elixir_quoted.c elixir_quoted.h elixir_struct.c elixir_struct.h erlang.c escape.c escape.h
  identifier.c identifier.h language.h number.c number.h pattern/binary_parser.c pattern/compare.c
  pattern/compare.h pattern/elixir_parser.c pattern/erlang_parser.c pattern/guard_parser.c
  pattern/guards.c pattern/matcher.c pattern/matcher.h pattern/nodes.c pattern/nodes.h
  pattern/parser.c pattern/parser.h pattern/pattern.c pattern/pattern.h pattern/record_parser.c
  pattern/scanner.c pattern/scanner.h pattern/search.c pattern/values.c pattern/values.h print.c
  print.h record_source.c record_source.h records.c records.h text.c text.h)

add_layer(framing USES syntax FILES
  capture.c capture.h detect.c detect.h frame.h framer.c framer.h inflation.c inflation.h
  record_names.c record_names.h record_tests.c record_tests.h window.c window.h)

add_layer(event USES framing FILES
  announcement.c announcement.h callers.c callers.h children.c children.h coverage/cut.c
  coverage/cut.h coverage/loss.c coverage/loss.h coverage/notice.c coverage/notice.h
  coverage/term_cut.h dialogues/dialogue.c dialogues/dialogue.h dialogues/grammar.h dialogues/http.c
  dialogues/mysql.c dialogues/postgresql.c dialogues/redis.c event.c event.h exits/ets_error.c
  exits/ets_error.h exits/harmless.c exits/harmless.h exits/libraries.c exits/libraries.h
  exits/logged_place.c exits/logged_place.h exits/reason.c exits/reason.h facts.c facts.h gauges.c
  gauges.h log.c log.h log_text.c log_text.h observation.c observation.h probe.c probe.h protocol.c
  protocol.h record.c record.h rpc.c rpc.h shapes.c shapes.h sockets/control.c sockets/control.h
  sockets/endpoint.c sockets/endpoint.h sockets/endpoint_text.c sockets/endpoint_text.h
  sockets/handle.c sockets/handle.h sockets/payload.c sockets/payload.h sockets/sign.c
  sockets/sign.h sockets/wire.c sockets/wire.h source.c source.h spelling.c spelling.h start.c
  start.h states/callback.c states/callback.h states/prompt.c states/prompt.h telemetry.c
  telemetry.h tests.c tests.h time.c time.h work.h work_text.c work_text.h)

add_layer(secrets USES event FILES
  find.c find.h hide.c hide.h in_list.c in_list.h in_text.c in_text.h knowledge.c knowledge.h
  names.c names.h)

add_layer(probes USES secrets FILES
  align.c align.h join.c join.h probe_line.c probe_line.h probe_log.c probe_log.h)

add_layer(input USES probes unpackers FILES
  archive.c archive.h capture_file.c capture_file.h chain.c chain.h codecs.c codecs.h decompress.c
  decompress.h file.c file.h first_event.c first_event.h foreign.c foreign.h losses.c losses.h
  merge.c merge.h name_list.c name_list.h repeats.c repeats.h run.c run.h shift.c shift.h split.c
  split.h spool.c spool.h ttb_info.c ttb_info.h unpack.c unpack.h wrap.c wrap.h zip_end.c zip_end.h)

add_layer(analysis USES input FILES
  analysis.c analysis.h announcements.c announcements.h basics.h calls/call_resumes.c
  calls/call_resumes.h calls/call_rows.h calls/call_stacks.c calls/call_stacks.h calls/calls.c
  calls/calls.h causes/cause_choice.c causes/cause_habits.c causes/cause_runs.c causes/cause_spans.c
  causes/cause_state.h causes/cause_times.c causes/cause_tokens.c causes/cause_work.c
  causes/causes.c causes/causes.h clocks/alignment.c clocks/alignment.h clocks/clock_sample.c
  clocks/clock_sample.h coverage.c coverage.h deadlocks.c deadlocks.h early_waits.c early_waits.h
  event_log.c event_log.h exits.c exits.h faults.c faults.h findings.h guess.h horizons.c horizons.h
  identity/initial_calls.c identity/initial_calls.h identity/names.c identity/names.h
  identity/namings.c identity/namings.h identity/nodes.c identity/nodes.h identity/processes.c
  identity/processes.h ids.h incidents/incident_kills.c incidents/incident_limits.c
  incidents/incident_state.h incidents/incident_supervisors.c incidents/incidents.c
  incidents/incidents.h kills.c kills.h languages.c languages.h logs.c logs.h losses.c losses.h
  messages/clock_bounds.c messages/clock_bounds.h messages/clocks.c messages/clocks.h
  messages/early_sends.c messages/early_sends.h messages/inbox.c messages/inbox.h
  messages/interleavings.c messages/interleavings.h messages/message_ends.h
  messages/message_findings.c messages/message_state.h messages/messages.c messages/messages.h
  messages/review.c messages/review.h peaks.c peaks.h plumbing.c plumbing.h probe_stays.c
  probe_stays.h queries/consequences.c queries/consequences.h queries/open_requests.c
  queries/open_requests.h queries/surroundings.c queries/surroundings.h queries/work_story.c
  queries/work_story.h reloads.c reloads.h requests/backlog.c requests/backlog.h
  requests/request_exits.c requests/request_offers.c requests/request_outcomes.c
  requests/request_spawns.c requests/request_state.h requests/request_tags.c requests/request_work.c
  requests/request_work.h requests/requests.c requests/requests.h roles/role_addresses.c
  roles/role_children.c roles/role_peers.c roles/role_state.h roles/role_words.c roles/roles.c
  roles/roles.h roles/short_names.c slices.c slices.h sockets/socket_flows.c
  sockets/socket_protocols.c sockets/socket_state.h sockets/socket_stretches.c sockets/sockets.c
  sockets/sockets.h states/archive.c states/archive.h states/callback_calls.c
  states/callback_records.c states/callback_state.h states/callbacks.c states/callbacks.h
  states/compare.c states/compare.h states/parts.c states/parts.h states/path.c states/path.h
  states/state_blames.c states/state_rows.h states/states.c states/states.h storage/queues.c
  storage/queues.h storage/rows.c storage/rows.h storage/table.c storage/table.h storage/texts.c
  storage/texts.h streams.c streams.h tables.c tables.h takes.c takes.h tests/test_hearing.c
  tests/test_members.c tests/test_state.h tests/tests.c tests/tests.h twins.c twins.h
  vitals/growth.c vitals/growth.h vitals/holdups.c vitals/holdups.h vitals/loans.c vitals/loans.h
  vitals/locks.c vitals/locks.h vitals/readings.c vitals/readings.h vitals/sightings.c
  vitals/sightings.h vitals/stills.c vitals/stills.h vitals/ticks.c vitals/ticks.h vitals/trend.c
  vitals/trend.h work/holds.c work/holds.h work/work.c work/work.h work/work_exchanges.c
  work/work_pieces.c work/work_spans.c work/work_state.h work/work_waits.c)

add_layer(report USES analysis FILES
  damage.c damage.h explain/backlogs.c explain/delays.c explain/explanation.c explain/explanation.h
  explain/limits.c explain/lineage.c explain/opening.c explain/problem_list.c explain/remarks.c
  explain/sections.h explain/survey.c explain/survey.h explain/test_list.c explain/usage.c
  explain/usage/lists.h explain/usage/memory.c explain/usage/own_time.c explain/usage/ranking.c
  explain/usage/ranking.h explain/usage/reductions.c explain/usage/stalls.c explain/waterfall.c
  filter.c filter.h fitted_name.c fitted_name.h frame.c frame.h guesses.c guesses.h lines/abridge.c
  lines/abridge.h lines/line.c lines/line.h lines/line_notes.c lines/line_notes.h lines/noise.c
  lines/noise.h lines/ranked_texts.c lines/ranked_texts.h lines/reason_line.c lines/reason_line.h
  lines/subject.c lines/subject.h lines/summary.c lines/summary.h lines/tone.c lines/tone.h
  lines/wire_line.c lines/wire_line.h mentions.c mentions.h offsets.c offsets.h party.c party.h
  problems/announcements.c problems/casualties.c problems/crashes.c problems/deadlocks.c
  problems/expected.c problems/failed_command.c problems/failed_tests.c problems/failed_work.c
  problems/growth.c problems/incomplete.c problems/killers.c problems/kind.h
  problems/logged_errors.c problems/problems.c problems/problems.h problems/slow.c problems/stuck.c
  problems/symptoms.c problems/symptoms.h problems/unanswered.c states/changes.c states/changes.h
  states/history.c states/history.h statistics/by_role.c statistics/by_role.h
  statistics/message_count.c statistics/message_count.h statistics/statistics.c
  statistics/statistics.h statistics/tally.c statistics/tally.h statistics/totals.c
  statistics/totals.h story/groups.c story/groups.h story/outline.c story/outline.h
  story/request_story.c story/senders.c story/senders.h story/work_story.c story/work_story.h
  story/writer.c story/writer.h syntax.c syntax.h tests/failure.c tests/failure.h tests/test_story.c
  tests/test_story.h time_split.c time_split.h timeline/request_names.c timeline/request_names.h
  timeline/request_stacks.c timeline/request_stacks.h timeline/request_tree.c
  timeline/request_tree.h timeline/span.c timeline/span.h timeline/span_draft.h
  timeline/span_kinds.c timeline/stacks.c timeline/stacks.h timeline/timeline.c timeline/timeline.h
  timeline/timeline_requests.c timeline/timeline_requests.h vitals/growths.c vitals/growths.h
  vitals/sample_line.c vitals/sample_line.h vitals/waits.c vitals/waits.h wording.c wording.h)

add_layer(live USES report FILES
  channel.c channel.h choice.c choice.h erl_flags.c erl_flags.h helper.c helper.h helper_flags.c
  helper_flags.h job.c job.h node/native/encoder.c node/native/encoder.h node/native/outbox.c
  node/native/outbox.h node/native/refuge.h node/native/repeats.c node/native/repeats.h
  node/native/ring.c node/native/ring.h node/native/tracer.c options.c options.h release.c release.h
  release_files.c release_node.c release_node.h sources.c sources.h stream/entry.c stream/entry.h
  stream/funs.c stream/funs.h stream/hooks.c stream/hooks.h stream/keepers.c stream/keepers.h
  stream/limits.c stream/limits.h stream/logs.c stream/logs.h stream/modules.c stream/modules.h
  stream/order.c stream/order.h stream/own_work.c stream/own_work.h stream/questions.c
  stream/questions.h stream/shaper.c stream/shaper.h stream/socket_calls.c stream/socket_calls.h
  stream/sockets.c stream/sockets.h stream/states.c stream/states.h stream/stream.c stream/stream.h
  stream/telemetry.c stream/telemetry.h stream/terms.c stream/terms.h)

include(live/precompile.cmake)
set(embedded_files ${agent_files} ${compiled_code})
set(extcap_files ${embedded_files} PARENT_SCOPE)
add_custom_command(OUTPUT embedded.c DEPENDS live/embed.cmake agent ${embedded_files} VERBATIM
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=embedded.c "-DFILES=${embedded_files}"
          -P ${CMAKE_CURRENT_SOURCE_DIR}/live/embed.cmake)
target_sources(live PRIVATE embedded.c)

add_layer(cli USES live FILES
  align.c align.h check.c command.c command.h doctor/capture.c doctor/doctor.c doctor/doctor.h
  doctor/sample.c doctor/wireshark.c explain.c export.c grep/conditions.c grep/conditions.h
  grep/grep.c grep/sought_change.c grep/sought_change.h grep/sought_identifiers.c
  grep/sought_identifiers.h grep/sought_text.c grep/sought_text.h info.c main.c merge.c otlp.c
  otlp.h output.c output.h patterns.c patterns.h perfetto.c perfetto.h progress.c progress.h
  record/attach.c record/bad_exits.c record/bad_exits.h record/door.c record/door.h record/faults.c
  record/faults.h record/file.c record/file.h record/launch.c record/record.c record/recording.c
  record/recording.h record/rescue.c record/rescue.h record/roster.c record/roster.h
  record/settings.c record/settings.h record/signals.c record/signals.h record/stand_in.c
  record/stand_in.h record/status.c record/status.h record/subjects.h record/sweeper.c
  record/sweeper.h record/triage.c record/triage.h record/vms.c record/vms.h record/watch.c
  record/watch.h record/window.c record/window.h record_refusal.c redact/cookie_file.c
  redact/cookie_file.h redact/kept.c redact/kept.h redact/numbers.c redact/numbers.h redact/redact.c
  redact/redact_lists.c redact/redact_lists.h redact/scramble.c redact/scramble.h roles.c show.c
  study.c study.h terminal.c terminal.h)

# The trackers' ids are enums, so these make it an error to take one kind for another.
if(CMAKE_C_COMPILER_ID MATCHES "GNU|Clang")
  target_compile_options(analysis PUBLIC -Werror=enum-conversion -Werror=enum-compare)
endif()

add_executable(erltrace cli/main.c)
target_link_libraries(erltrace PRIVATE cli PkgConfig::GLIB)
set_target_properties(erltrace PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(ERLTRACE_STATIC)
  target_link_options(erltrace PRIVATE -static LINKER:--gc-sections)
endif()

set(data ${CMAKE_INSTALL_DATADIR})
install(TARGETS erltrace)
install(FILES ../docs/erltrace.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES cli/completions/erltrace.bash DESTINATION ${data}/bash-completion/completions RENAME erltrace)
install(FILES cli/completions/_erltrace DESTINATION ${data}/zsh/site-functions)
install(FILES cli/completions/erltrace.fish DESTINATION ${data}/fish/vendor_completions.d)
install(FILES ../README.md ../LICENSE TYPE DOC)
install(DIRECTORY ../docs TYPE DOC)
