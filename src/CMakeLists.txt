add_library(tazza_internal INTERFACE)
target_include_directories(tazza_internal INTERFACE . ${PROJECT_SOURCE_DIR}/include)

file(GLOB sources CONFIGURE_DEPENDS
  base/*.c base/posix/*.c graph/*.c ops/*.c compile/*.c cpu/*.c cpu/conv/*.c cpu/recurrent/*.c
  formats/*.c
  formats/proto/*.c formats/caffe/*.c formats/caffe/layers/*.c train/*.c api/*.c)
list(APPEND sources data/alphabet.c data/feed.c data/hdf5_batches.c data/idx.c data/image.c
  data/records.c data/sample.c data/transcripts.c)
set(libraries Threads::Threads tazza::zlib m)
if(TAZZA_LMDB)
  list(APPEND sources data/lmdb_reader.c data/lmdb_writer.c)
  list(APPEND libraries tazza::lmdb)
else()
  list(APPEND sources data/no_lmdb.c)
endif()
if(TAZZA_HDF5)
  list(APPEND sources data/hdf5_file.c)
  list(APPEND libraries tazza::hdf5)
else()
  list(APPEND sources data/no_hdf5.c)
endif()
if(TAZZA_IMAGES)
  list(APPEND sources data/jpeg.c data/png.c)
  list(APPEND libraries tazza::jpeg tazza::png)
else()
  list(APPEND sources data/no_images.c)
endif()

add_library(tazza_objects OBJECT ${sources})
target_link_libraries(tazza_objects PRIVATE tazza_internal ${libraries})
target_compile_definitions(tazza_objects PRIVATE
  _GNU_SOURCE TAZZA_EXPORTS TZ_VERSION="${PROJECT_VERSION}")
set(objects $<TARGET_OBJECTS:tazza_objects>)

# The vector routines are compiled once for each instruction set. Nothing else gets these flags, so
# the binary starts on any processor.
set(TAZZA_ISAS portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  list(PREPEND TAZZA_ISAS avx512 avx2)
  target_compile_definitions(tazza_objects PRIVATE TZ_HAVE_X86_KERNELS)
endif()
set(TAZZA_ISAS ${TAZZA_ISAS} PARENT_SCOPE)
set(avx512_flags -DTZ_ISA_AVX512 -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma)
set(avx2_flags -DTZ_ISA_AVX2 -mavx2 -mfma)
file(GLOB vector_sources CONFIGURE_DEPENDS cpu/vector/*.c)
foreach(isa IN LISTS TAZZA_ISAS)
  add_library(tazza_${isa} OBJECT ${vector_sources})
  target_link_libraries(tazza_${isa} PRIVATE tazza_internal)
  target_compile_options(tazza_${isa} PRIVATE ${${isa}_flags}
    -fno-trapping-math -ffp-contract=fast) # so that plain loops vectorise and fuse as well
  list(APPEND objects $<TARGET_OBJECTS:tazza_${isa}>)
endforeach()

foreach(kind STATIC SHARED)
  string(TOLOWER tazza_${kind} target)
  add_library(${target} ${kind} ${objects})
  target_include_directories(${target} INTERFACE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${target} PRIVATE ${libraries})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME tazza)
endforeach()
set_target_properties(tazza_shared PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

# It takes only the objects that it needs from the static library, and none of their libraries. Its
# threads outlive a call, so it is never unloaded.
add_library(warpctc SHARED warpctc/warpctc.c)
add_dependencies(warpctc tazza_static)
target_compile_definitions(warpctc PRIVATE WARPCTC_EXPORTS)
target_include_directories(warpctc INTERFACE ${PROJECT_SOURCE_DIR}/include/warpctc)
target_link_libraries(warpctc PRIVATE tazza_internal $<TARGET_FILE:tazza_static> Threads::Threads m)
target_link_options(warpctc PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,nodelete)
configure_file(${PROJECT_SOURCE_DIR}/include/warpctc/ctc.h ${PROJECT_BINARY_DIR}/ctc.h COPYONLY)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(tazza ${cli_sources})
target_link_libraries(tazza PRIVATE tazza_internal tazza_static)
