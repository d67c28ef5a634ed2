# Finds the library of each feature that is switched on. None is ever switched off silently: all
# that are missing are named together, and configuring stops.
set(missing "")

# Defines the target tazza::<name>. `option` is the one that does without it, or "".
function(tazza_need name header library debian fedora option)
  find_path(${name}_INCLUDE_DIR ${header} PATH_SUFFIXES ${name}/serial)
  find_library(${name}_LIBRARY NAMES ${library}_serial ${library})
  if(${name}_INCLUDE_DIR AND ${name}_LIBRARY)
    add_library(tazza::${name} UNKNOWN IMPORTED)
    set_target_properties(tazza::${name} PROPERTIES
      IMPORTED_LOCATION "${${name}_LIBRARY}"
      INTERFACE_INCLUDE_DIRECTORIES "${${name}_INCLUDE_DIR}")
    return()
  endif()
  string(APPEND missing "  ${name}: install ${debian} (Debian, Ubuntu) or ${fedora} (Fedora)")
  if(option)
    string(APPEND missing ", or configure with -D${option}=OFF")
  endif()
  set(missing "${missing}\n" PARENT_SCOPE)
endfunction()

find_package(Threads REQUIRED)
tazza_need(zlib zlib.h z zlib1g-dev zlib-devel "")
tazza_need(jansson jansson.h jansson libjansson-dev jansson-devel "")
if(TAZZA_LMDB)
  tazza_need(lmdb lmdb.h lmdb liblmdb-dev lmdb-devel TAZZA_LMDB)
endif()
if(TAZZA_LEVELDB)
  tazza_need(leveldb leveldb/c.h leveldb libleveldb-dev leveldb-devel TAZZA_LEVELDB)
endif()
if(TAZZA_HDF5)
  tazza_need(hdf5 hdf5.h hdf5 libhdf5-dev hdf5-devel TAZZA_HDF5)
endif()
if(TAZZA_IMAGES)
  tazza_need(jpeg jpeglib.h jpeg libjpeg-dev libjpeg-turbo-devel TAZZA_IMAGES)
  tazza_need(png png.h png libpng-dev libpng-devel TAZZA_IMAGES)
endif()

if(TAZZA_TESTS)
  tazza_need(cmocka cmocka.h cmocka libcmocka-dev libcmocka-devel TAZZA_TESTS)
endif()

if(missing)
  message(FATAL_ERROR "Libraries are missing:\n${missing}")
endif()
