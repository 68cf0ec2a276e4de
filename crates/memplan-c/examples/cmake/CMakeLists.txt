# cmake -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build

cmake_minimum_required(VERSION 3.16)
project(memplan_examples C CXX)

find_package(memplan 0.1 REQUIRED)

add_executable(game game.c)
target_compile_features(game PRIVATE c_std_99)
target_link_libraries(game PRIVATE memplan::static)

add_executable(menus menus.cpp)
target_compile_features(menus PRIVATE cxx_std_17)
target_link_libraries(menus PRIVATE memplan::shared)
