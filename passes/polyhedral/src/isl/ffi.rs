//! The isl functions that isl-rs links but does not wrap, or wraps wrongly.
#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_void};

use isl_rs::{ASTExpr, ASTNode, ASTNodeType, Id, LibISLError, PwAff, Set, UnionMap};

use super::{Result, with_context};

unsafe extern "C" {
    fn isl_id_alloc(context: usize, name: *const c_char, user: *mut c_void) -> usize;
    fn isl_ast_node_get_type(node: usize) -> i32;
    fn isl_ast_build_from_context(context: usize) -> usize;
    fn isl_ast_build_free(build: usize) -> usize;
    fn isl_ast_build_expr_from_set(build: usize, set: usize) -> usize;
    fn isl_ast_build_expr_from_pw_aff(build: usize, function: usize) -> usize;
    fn isl_ast_build_node_from_schedule_map(build: usize, schedule: usize) -> usize;
}

pub fn id(name: &str) -> Result<Id> {
    let name = CString::new(name).expect("variable names have no NUL");
    // SAFETY: the context is live, and isl copies the name.
    let ptr =
        checked(with_context(|context| unsafe { isl_id_alloc(context.ptr, name.as_ptr(), std::ptr::null_mut()) }))?;
    Ok(Id { ptr, should_free_on_drop: true })
}

/// isl numbers the kinds of node from one and isl-rs from zero, so its own `get_type` is off by one.
pub fn node_type(node: &ASTNode) -> ASTNodeType {
    // SAFETY: the node is live and only borrowed.
    let kind = unsafe { isl_ast_node_get_type(node.ptr) };
    if kind < 1 { ASTNodeType::Error } else { ASTNodeType::from_i32(kind - 1) }
}

/// Turns isl's null result into the error that it recorded.
fn checked(ptr: usize) -> Result<usize> {
    if ptr != 0 {
        return Ok(ptr);
    }
    with_context(|context| {
        let kind = context.last_error();
        context.reset_error();
        Err(LibISLError::new(kind, "no result").into())
    })
}

/// An `isl_ast_build`: generates code that may assume a set of parameter values.
pub struct Build(usize);

impl Build {
    pub fn new(mut assumed: Set) -> Result<Self> {
        assumed.do_not_free_on_drop();
        // SAFETY: isl takes over the set's reference, which Rust has given up.
        checked(unsafe { isl_ast_build_from_context(assumed.ptr) }).map(Self)
    }

    pub fn condition(&self, mut set: Set) -> Result<ASTExpr> {
        set.do_not_free_on_drop();
        // SAFETY: the build is live and only borrowed; isl takes over the set's reference.
        let ptr = checked(unsafe { isl_ast_build_expr_from_set(self.0, set.ptr) })?;
        Ok(ASTExpr { ptr, should_free_on_drop: true })
    }

    pub fn value(&self, mut function: PwAff) -> Result<ASTExpr> {
        function.do_not_free_on_drop();
        // SAFETY: the build is live and only borrowed; isl takes over the function's reference.
        let ptr = checked(unsafe { isl_ast_build_expr_from_pw_aff(self.0, function.ptr) })?;
        Ok(ASTExpr { ptr, should_free_on_drop: true })
    }

    pub fn loops(&self, mut schedule: UnionMap) -> Result<ASTNode> {
        schedule.do_not_free_on_drop();
        // SAFETY: the build is live and only borrowed; isl takes over the schedule's reference.
        let ptr = checked(unsafe { isl_ast_build_node_from_schedule_map(self.0, schedule.ptr) })?;
        Ok(ASTNode { ptr, should_free_on_drop: true })
    }
}

impl Drop for Build {
    fn drop(&mut self) {
        // SAFETY: this is the only reference to the build.
        unsafe { isl_ast_build_free(self.0) };
    }
}
