add_library(tazza_internal INTERFACE)
target_include_directories(tazza_internal INTERFACE . ${PROJECT_SOURCE_DIR}/include)

file(GLOB sources CONFIGURE_DEPENDS
  base/*.c base/posix/*.c graph/*.c ops/*.c compile/*.c cpu/*.c cpu/conv/*.c cpu/recurrent/*.c
  formats/*.c formats/proto/*.c formats/caffe/*.c formats/caffe/layers/*.c
  formats/translate/*.c formats/caffe2/*.c formats/caffe2/operators/*.c formats/mxnet/*.c
  formats/mxnet/operators/*.c formats/onnx/*.c formats/onnx/operators/*.c formats/onnx/export/*.c
  data/*.c data/import/*.c data/picture/*.c data/store/*.c train/*.c train/tune/*.c api/*.c)
set(libraries Threads::Threads tazza::zlib tazza::jansson m)

# A feature has the sources that call its libraries, or else the one that stands in for them.
macro(tazza_feature option present absent needed)
  if(${option})
    set(unwanted ${absent})
    list(APPEND libraries ${needed})
  else()
    set(unwanted ${present})
  endif()
  list(FILTER sources EXCLUDE REGEX "/src/(${unwanted})\\.c$")
endmacro()
tazza_feature(TAZZA_LMDB data/store/lmdb data/store/no_lmdb tazza::lmdb)
tazza_feature(TAZZA_LEVELDB data/store/leveldb data/store/no_leveldb tazza::leveldb)
tazza_feature(TAZZA_HDF5 formats/hdf5 formats/no_hdf5 tazza::hdf5)
tazza_feature(TAZZA_IMAGES "data/picture/(jpeg|png)" data/picture/no_images "tazza::jpeg;tazza::png")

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
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$")
  list(PREPEND TAZZA_ISAS neon)
  target_compile_definitions(tazza_objects PRIVATE TZ_HAVE_NEON_KERNELS)
endif()
set(TAZZA_ISAS ${TAZZA_ISAS} PARENT_SCOPE)
set(avx512_flags -DTZ_ISA_AVX512 -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma)
set(avx2_flags -DTZ_ISA_AVX2 -mavx2 -mfma)
set(neon_flags -DTZ_ISA_NEON)
file(GLOB vector_sources CONFIGURE_DEPENDS cpu/vector/*.c)
foreach(isa IN LISTS TAZZA_ISAS)
  add_library(tazza_${isa} OBJECT ${vector_sources})
  target_link_libraries(tazza_${isa} PRIVATE tazza_internal)
  target_compile_options(tazza_${isa} PRIVATE ${${isa}_flags}
    -fno-trapping-math -fno-math-errno -ffp-contract=fast) # so that plain loops vectorise and fuse as well
  list(APPEND objects $<TARGET_OBJECTS:tazza_${isa}>)
endforeach()

if(avx512 IN_LIST TAZZA_ISAS)
  add_library(tazza_bf16 OBJECT cpu/vector/product.c cpu/vector/bf16/pairs.c)
  target_link_libraries(tazza_bf16 PRIVATE tazza_internal)
  target_compile_options(tazza_bf16 PRIVATE ${avx512_flags} -DTZ_ISA_BF16 -mavx512bf16)
  list(APPEND objects $<TARGET_OBJECTS:tazza_bf16>)
endif()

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
target_link_libraries(tazza PRIVATE tazza_internal tazza_static tazza::jansson)
