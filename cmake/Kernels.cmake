# Writes the sources that instantiate the hop kernels, for KDSLASH_OPERATORS and KDSLASH_PRECISIONS. They are small and
# many, so that they build in parallel. Sets kernel_sources, built_operators and built_precisions.

# Each operator, with the families of kernels that its forms need.
set(operator_families
    wilson:Wilson clover:Wilson,Clover twisted-mass:Wilson twisted-clover:Wilson,Clover
    ndeg-twisted-mass:Wilson,Doublet ndeg-twisted-clover:Wilson,Doublet domain-wall:Wilson,Fifth
    mobius:Wilson,Fifth,ComplexFifth staggered:Staggered improved-staggered:Staggered asqtad:Staggered hisq:Staggered
    covdev:Covdev)
set(precision_names double:Double single:Single half:Half)

# From a table of NAME:VALUES, sets `names` to those that the cache variable `option` lists, and `values` to theirs.
function(choose_from table option names values)
  string(REGEX REPLACE ":[^;]*" "" known "${table}")
  string(REPLACE "," ";" chosen "${${option}}")
  if(chosen STREQUAL "all" OR NOT chosen)
    set(chosen ${known})
  endif()
  foreach(name IN LISTS chosen)
    if(NOT name IN_LIST known OR NOT ";${table}" MATCHES ";${name}:([^;]*)")
      list(JOIN known ", " known)
      message(FATAL_ERROR "${option} has '${name}'; expected all, or some of ${known}")
    endif()
    string(REPLACE "," ";" own "${CMAKE_MATCH_1}")
    list(APPEND all ${own})
  endforeach()
  list(REMOVE_DUPLICATES all)
  list(JOIN chosen "," chosen)
  set(${names} "${chosen}" PARENT_SCOPE)
  set(${values} "${all}" PARENT_SCOPE)
endfunction()

choose_from("${operator_families}" KDSLASH_OPERATORS built_operators families)
choose_from("${precision_names}" KDSLASH_PRECISIONS built_precisions precisions)

# A host compiles each hop once for all the site terms that use it, so there the Wilson types of one precision share a file.
if(KDSLASH_GPU)
  set(kernel_groups ${families})
else()
  set(kernel_groups "Wilson,Clover,Doublet,Fifth,ComplexFifth" "Staggered,Covdev")
endif()

set(lookup "")
foreach(group IN LISTS kernel_groups)
  string(REPLACE "," ";" members "${group}")
  list(GET members 0 first)
  foreach(precision IN LISTS precisions)
    set(text "")
    foreach(family IN LISTS members)
      if(family IN_LIST families)
        set(kernels "family_kernels<Family::${family}, Precision::${precision}>()")
        string(APPEND text "template const Kernels& ${kernels};\n")
        string(APPEND lookup "  if (family == Family::${family} && precision == Precision::${precision}) return ${kernels};\n")
      endif()
    endforeach()
    if(text)
      set(file "${CMAKE_CURRENT_BINARY_DIR}/passes/${first}_${precision}.cpp")
      file(CONFIGURE OUTPUT "${file}" CONTENT "#include \"operators/kernels/families.hpp\"\n\nnamespace kdslash {\n${text}}\n")
      list(APPEND kernel_sources "${file}")
    endif()
  endforeach()
endforeach()

set(file "${CMAKE_CURRENT_BINARY_DIR}/passes/built_kernels.cpp")
file(CONFIGURE OUTPUT "${file}" @ONLY CONTENT [[
#include "kdslash/error.hpp"
#include "operators/kernels/pass.hpp"

const kdslash::Kernels& kdslash::built_kernels(Family family, Precision precision) {
@lookup@  throw Error("this build lacks a family of kernels that cmake/Kernels.cmake should list for the operator");
}
]])
set_source_files_properties("${file}" PROPERTIES UNITY_GROUP host)
list(APPEND kernel_sources "${file}")
