# Where each series looks for extcap programs. pkg-config does not say.
if(WIRESHARK_VERSION VERSION_GREATER_EQUAL 4.6)
  set(global_extcap ${wireshark_prefix}/libexec/wireshark/extcap)
else()
  set(global_extcap ${WIRESHARK_LIBDIR}/wireshark/extcap)
endif()
set(ERLTRACE_EXTCAP_DIR ${global_extcap} CACHE PATH "Wireshark's folder for extcap programs")

# In the words of manage.in.
if(WIRESHARK_VERSION VERSION_GREATER_EQUAL 4.2)
  set(PERSONAL_EXTCAP_DIR "$HOME/.local/lib/wireshark/extcap")
else()
  set(PERSONAL_EXTCAP_DIR "$config/extcap")
endif()
