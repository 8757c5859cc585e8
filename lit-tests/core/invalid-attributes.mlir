// RUN: terrace opt %s --allow-unregistered-dialect --split-input-file --verify-diagnostics

// expected-error @+1 {{expected a type, but found 'f23'}}
!t = memref<4xf23>

// -----

// expected-error @+1 {{expected a type, but found '>'}}
!t = memref<4x>

// -----

// expected-error @+1 {{expected sizes that fit 64 bits}}
!t = memref<99999999999999999999xf32>

// -----

// expected-error @+1 {{a memref cannot hold 'tensor<f32>'}}
!t = memref<4xtensor<f32>>

// -----

// expected-error @+1 {{does not have the memref's rank}}
!t = memref<4xf32, strided<[1, 1]>>

// -----

// expected-error @+1 {{at most a layout and then a memory space}}
!t = memref<4xf32, 1, 2>

// -----

// expected-error @+1 {{must be positive constants}}
!t = vector<?xf32>

// -----

// expected-error @+1 {{only a vector has scalable sizes}}
!t = tensor<[4]xf32>

// -----

// expected-error @+1 {{integers or floats}}
!t = complex<index>

// -----

// expected-error @+1 {{expected a type}}
!t = i16777216

// -----

// expected-error @+1 {{undefined type alias '!missing'}}
!t = !missing

// -----

// expected-error @+1 {{undefined attribute alias '#missing'}}
#a = #missing

// -----

#a = 1
// expected-error @+1 {{redefinition of alias '#a'}}
#a = 2

// -----

// expected-error @+1 {{cannot hold a '.'}}
#a.b = 1

// -----

// expected-error @+1 {{nest more than 128 deep}}
#a = loc(#a)

// -----

#a = 1
// expected-error @+1 {{expected a location}}
#b = loc(#a)

// -----

// expected-error @+1 {{out of range for 'i8'}}
#a = 256 : i8

// -----

// expected-error @+1 {{out of range for 'si8'}}
#a = 128 : si8

// -----

// expected-error @+1 {{out of range for 'ui8'}}
#a = -1 : ui8

// -----

// expected-error @+1 {{out of range for 'i8'}}
#a = -129 : i8

// -----

// expected-error @+1 {{expected a number with a '.'}}
#a = 1 : f32

// -----

// expected-error @+1 {{cannot have the type 'i32'}}
#a = 1.5 : i32

// -----

// expected-error @+1 {{out of range for 'f32'}}
#a = 0x100000000 : f32

// -----

// expected-error @+1 {{unknown escape}}
#a = "\q"

// -----

// expected-error @+1 {{does not end on its line}}
#a = "open

// -----

// expected-error @+1 {{duplicate key 'a'}}
#a = {a, b, a}

// -----

// expected-error @+1 {{this name is empty}}
#a = {"" = 1}

// -----

// expected-error @+1 {{do not have the shape}}
#a = dense<[1, 2]> : tensor<3xi8>

// -----

// expected-error @+1 {{do not have the shape}}
#a = dense<[[1], [2, 3]]> : tensor<2x1xi8>

// -----

// expected-error @+1 {{expected an element}}
#a = dense<[1,]> : tensor<1xi8>

// -----

// expected-error @+1 {{static shape}}
#a = dense<1> : tensor<?xi8>

// -----

// expected-error @+1 {{3 bytes do not make}}
#a = dense<"0x010203"> : tensor<2xi16>

// -----

// expected-error @+1 {{pairs of hex digits}}
#a = dense<"0xZZ"> : tensor<1xi8>

// -----

// expected-error @+1 {{an array holds}}
#a = array<i4: 1>

// -----

// expected-error @+1 {{redefinition of 'i'}}
#a = affine_map<(i, i) -> (i)>

// -----

// expected-error @+1 {{undeclared identifier 'j'}}
#a = affine_map<(i) -> (j)>

// -----

// expected-error @+1 {{one operand of '*' must be constant or symbolic}}
#a = affine_map<(i, j) -> (i * j)>

// -----

// expected-error @+1 {{the right operand of 'mod'}}
#a = affine_map<(i) -> (4 mod i)>

// -----

// expected-error @+1 {{expected an affine expression, but found ')'}}
#a = affine_map<(i) -> (i +)>

// -----

// expected-error @+1 {{expected a dimension or a symbol}}
#a = affine_map<(i) -> (%x)>

// -----

// expected-error @+1 {{expected '='}}
#a = affine_set<(i) : (i > 0)>

// -----

// expected-error @+1 {{expected one of none}}
#a = #arith.fastmath<quick>

// -----

// expected-error @+1 {{unknown name 'arith.fastmaht'}}
#a = #arith.fastmaht<fast>

// -----

#a = loc("x")
// expected-error @+1 {{redefinition of alias '#a'}}
#a = loc("x")
