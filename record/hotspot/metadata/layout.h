/*
 * Where a JVM keeps things, from the tables that every libjvm exports for debuggers
 * (gHotSpotVMStructs and its kin). Code chooses by which entries exist, never by a version number.
 */
#pragma once

#include "common/buffer.h"
#include "record/hotspot/metadata/memory.h"

#define ABSENT UINT64_MAX

/* clang-format off */
/*
 * When a JVM should have it (see layout.c; else it is ABSENT), and its names in the tables, separated
 * by '|'. A field gives its offset, a static field its address, a type its size, a constant its value.
 */
#define LAYOUT_ENTRIES(E) \
    E(NEEDED, release, "Abstract_VM_Version::_s_vm_release") \
    E(WANTED, build_info, "Abstract_VM_Version::_s_internal_vm_info_string") \
    E(NEEDED, flags, "JVMFlag::flags|Flag::flags") \
    E(NEEDED, flag_count, "JVMFlag::numFlags|Flag::numFlags") \
    E(NEEDED, flag_size, "JVMFlag|Flag") \
    E(NEEDED, flag_name, "JVMFlag::_name|Flag::_name") \
    E(NEEDED, flag_address, "JVMFlag::_addr|Flag::_addr") \
    E(NEEDED, flag_type, "JVMFlag::_type|Flag::_type") \
    E(NEEDED, flag_origin, "JVMFlag::_flags|Flag::_flags") \
    E(WANTED_IF(SINCE_21), flag_types_are_numbers, "JVMFlagOrigin::DEFAULT") \
    E(WANTED, perf_data, "PerfMemory::_prologue") \
    \
    E(NEEDED, heap, "Universe::_collectedHeap") \
    E(NEEDED, heap_reserved, "CollectedHeap::_reserved") \
    E(NEEDED, heap_collections, "CollectedHeap::_total_collections") \
    E(NEEDED, oop_base, "CompressedOops::_base|CompressedOops::_narrow_oop._base|" \
      "Universe::_narrow_oop._base") \
    E(NEEDED, oop_shift, "CompressedOops::_shift|CompressedOops::_narrow_oop._shift|" \
      "Universe::_narrow_oop._shift") \
    E(NEEDED, class_base, "CompressedKlassPointers::_base|Universe::_narrow_klass._base|" \
      "CompressedKlassPointers::_narrow_klass._base") \
    E(NEEDED, class_shift, "CompressedKlassPointers::_shift|Universe::_narrow_klass._shift|" \
      "CompressedKlassPointers::_narrow_klass._shift") \
    E(WANTED_IF(SINCE_24), mark_class_shift, "markWord::klass_shift") \
    \
    E(FOR_ZGC, z_colours_low_bits, "ZGlobalsForVMStructs::_ZPointerLoadShift") \
    E(FOR_ZGC, z_globals, "ZGlobalsForVMStructs::_instance_p") \
    E(FOR_ZGC, z_good_mask, "ZGlobalsForVMStructs::_ZPointerLoadGoodMask") \
    E(FOR_ZGC, z_offset_mask, "ZGlobalsForVMStructs::_ZAddressOffsetMask") \
    E(FOR_ZGC, z_heap, "ZCollectedHeap::_heap") \
    E(FOR_ZGC, z_heap_size, "ZHeap") \
    E(FOR_ZGC, z_page_allocator, "ZHeap::_page_allocator") \
    E(FOR_ZGC, z_page_table, "ZHeap::_page_table") \
    E(FOR_ZGC, z_granules, "ZGranuleMapForForwarding::_map") \
    E(FOR_ZGC, z_page, "ZForwarding::_virtual") \
    E(FOR_ZGC, z_page_start, "ZVirtualMemory::_start") \
    E(FOR_ZGC, z_shift, "ZForwarding::_object_alignment_shift") \
    E(FOR_ZGC, z_entries, "ZForwarding::_entries") \
    E(FOR_ZGC, z_forwarding_size, "ZForwarding") \
    /* ZGC without generations, whose names start with X from JDK 21 */ \
    E(FOR_OLD_ZGC, x_globals, \
      "XGlobalsForVMStructs::_instance_p|ZGlobalsForVMStructs::_instance_p") \
    E(FOR_OLD_ZGC, x_stale_mask, "XGlobalsForVMStructs::_XAddressWeakBadMask|" \
      "ZGlobalsForVMStructs::_ZAddressWeakBadMask") \
    E(FOR_OLD_ZGC, x_offset_mask, "XGlobalsForVMStructs::_XAddressOffsetMask|" \
      "ZGlobalsForVMStructs::_ZAddressOffsetMask") \
    E(FOR_OLD_ZGC, x_heap, "XCollectedHeap::_heap|ZCollectedHeap::_heap") \
    E(FOR_OLD_ZGC, x_table, "XHeap::_forwarding_table|ZHeap::_forwarding_table") \
    E(FOR_OLD_ZGC, x_granules, "XGranuleMapForForwarding::_map|ZGranuleMapForForwarding::_map") \
    E(FOR_OLD_ZGC, x_page, "XForwarding::_virtual|ZForwarding::_virtual") \
    E(FOR_OLD_ZGC, x_page_start, "XVirtualMemory::_start|ZVirtualMemory::_start") \
    E(FOR_OLD_ZGC, x_shift, "XForwarding::_object_alignment_shift|" \
      "ZForwarding::_object_alignment_shift") \
    E(FOR_OLD_ZGC, x_entries, "XForwarding::_entries|ZForwarding::_entries") \
    E(FOR_OLD_ZGC, x_forwarding_size, "XForwarding|ZForwarding") \
    \
    E(NEEDED, class_name, "Klass::_name") \
    E(NEEDED, class_layout, "Klass::_layout_helper") \
    E(NEEDED, class_constants, "InstanceKlass::_constants") \
    E(OLDER, class_source_file, "InstanceKlass::_source_file_name_index") \
    E(OLDER, class_fields, "InstanceKlass::_fields") \
    E(NEEDED_IF(HAS(class_fields)), class_field_count, "InstanceKlass::_java_fields_count") \
    E(NEEDED_IF(!HAS(class_fields)), class_field_stream, "InstanceKlass::_fieldinfo_stream") \
    /* The flags of a field that each add a number to the stream */ \
    E(NEEDED_IF(SINCE_21), field_initialized, "FieldInfo::FieldFlags::_ff_initialized") \
    E(NEEDED_IF(SINCE_21), field_generic, "FieldInfo::FieldFlags::_ff_generic") \
    E(NEEDED_IF(SINCE_21), field_contended, "FieldInfo::FieldFlags::_ff_contended") \
    E(NEWER, field_flat, "FieldInfo::FieldFlags::_ff_flat") \
    E(NEWER, field_null_marker, "FieldInfo::FieldFlags::_ff_null_marker") \
    E(NEEDED, thread_class, "vmClasses::_klasses[static_cast<int>(vmClassID::Thread_klass_knum)]|" \
      "SystemDictionary::_well_known_klasses[SystemDictionary::Thread_klass_knum]") \
    E(NEEDED, string_class, "vmClasses::_klasses[static_cast<int>(vmClassID::String_klass_knum)]|" \
      "SystemDictionary::_well_known_klasses[SystemDictionary::String_klass_knum]") \
    E(WANTED_IF(SINCE_21), object_class, \
      "vmClasses::_klasses[static_cast<int>(vmClassID::Object_klass_knum)]") \
    E(WANTED, class_super, "Klass::_super") \
    E(WANTED_IF(SINCE_11), class_loader, "Klass::_class_loader_data") \
    E(WANTED_IF(SINCE_11), loader_classes, "ClassLoaderData::_klasses") \
    E(WANTED_IF(SINCE_11), class_next, "Klass::_next_link") \
    E(WANTED, class_mirror, "Klass::_java_mirror") \
    E(NEEDED, symbol_length, "Symbol::_length") \
    E(NEEDED, symbol_body, "Symbol::_body|Symbol::_body[0]") \
    E(NEEDED, pool_size, "ConstantPool") \
    E(NEEDED, pool_holder, "ConstantPool::_pool_holder") \
    E(NEEDED, pool_length, "ConstantPool::_length") \
    E(WANTED_IF(!HAS(class_source_file)), pool_source_file, \
      "ConstantPool::_source_file_name_index") \
    E(NEEDED, method_constants, "Method::_constMethod") \
    E(NEEDED, const_size, "ConstMethod") \
    E(NEEDED, const_pool, "ConstMethod::_constants") \
    E(NEEDED, const_words, "ConstMethod::_constMethod_size") \
    E(NEEDED, const_flags, "ConstMethod::_flags._flags|ConstMethod::_flags") \
    E(NEEDED, const_code_size, "ConstMethod::_code_size") \
    E(NEEDED, const_name, "ConstMethod::_name_index") \
    E(NEEDED, const_has_lines, "ConstMethodFlags::_misc_has_linenumber_table|" \
      "ConstMethod::_has_linenumber_table") \
    \
    E(OLDER, first_thread, "Threads::_thread_list") \
    E(OLDER, next_thread, "JavaThread::_next") \
    E(NEEDED_IF(!HAS(first_thread)), thread_list, "ThreadsSMRSupport::_java_thread_list") \
    E(NEEDED_IF(!HAS(first_thread)), thread_list_length, "ThreadsList::_length") \
    E(NEEDED_IF(!HAS(next_thread)), thread_list_items, "ThreadsList::_threads") \
    E(NEEDED, thread_object, "JavaThread::_threadObj") \
    E(WANTED_IF(SINCE_21), threads_use_handles, "OopHandle::_obj") \
    E(NEEDED, thread_anchor, "JavaThread::_anchor") \
    E(WANTED_IF(SINCE_21), thread_current_object, "JavaThread::_vthread") \
    E(WANTED_IF(SINCE_24), thread_owner_id, "JavaThread::_monitor_owner_id") \
    E(NEEDED, thread_state, "JavaThread::_thread_state") \
    E(NEEDED, state_in_native, "_thread_in_native") \
    E(NEEDED, entering_monitor, "JavaThread::_current_pending_monitor|" \
      "Thread::_current_pending_monitor") \
    E(NEEDED, waiting_monitor, "JavaThread::_current_waiting_monitor|" \
      "Thread::_current_waiting_monitor") \
    E(WANTED, thread_stack_end, "JavaThread::_stack_base") \
    E(WANTED, thread_stack_size, "JavaThread::_stack_size") \
    E(WANTED, thread_allocated_bytes, "Thread::_allocated_bytes") \
    E(WANTED, thread_tlab, "Thread::_tlab") \
    E(WANTED, tlab_start, "ThreadLocalAllocBuffer::_start") \
    E(WANTED, tlab_top, "ThreadLocalAllocBuffer::_top") \
    E(WANTED_IF(SINCE_21), thread_locks, "JavaThread::_lock_stack") \
    E(WANTED_IF(SINCE_21), locks_top, "LockStack::_top") \
    E(WANTED_IF(SINCE_21), locks_base, "LockStack::_base[0]") \
    E(WANTED, monitor_object, "ObjectMonitor::_object") \
    E(WANTED, monitor_owner, "ObjectMonitor::_owner") \
    E(NEEDED, os_thread, "JavaThread::_osthread|Thread::_osthread") \
    E(NEEDED, os_thread_id, "OSThread::_thread_id") \
    E(NEEDED, os_thread_pthread, "OSThread::_pthread_id") \
    E(WANTED, named_thread_name, "NamedThread::_name") \
    \
    E(OLDER, code_heap, "CodeCache::_heap") \
    E(NEEDED_IF(!HAS(code_heap)), code_heaps, "CodeCache::_heaps") \
    E(NEEDED, array_items, "GrowableArray<int>::_data") \
    E(WANTED, code_heap_size, "CodeHeap") \
    E(NEEDED, heap_memory, "CodeHeap::_memory") \
    E(NEEDED, heap_map, "CodeHeap::_segmap") \
    E(NEEDED, heap_shift, "CodeHeap::_log2_segment_size") \
    E(NEEDED, space_low, "VirtualSpace::_low") \
    E(NEEDED, space_high, "VirtualSpace::_high") \
    E(NEEDED, space_limit, "VirtualSpace::_high_boundary") \
    E(NEEDED, block_size, "HeapBlock") \
    E(NEEDED, block_used, "HeapBlock::Header::_used") \
    E(NEEDED, blob_name, "CodeBlob::_name") \
    E(WANTED_IF(SINCE_24), blob_kind, "CodeBlob::_kind") \
    E(WANTED_IF(HAS(blob_kind)), kind_adapter, "CodeBlobKind::Adapter") \
    E(NEEDED, blob_size, "CodeBlob::_size") \
    E(NEEDED, blob_frame_size, "CodeBlob::_frame_size") \
    E(NEEDED, blob_frame_complete, "CodeBlob::_frame_complete_offset") \
    E(NEEDED, blob_data_offset, "CodeBlob::_data_offset") \
    E(OLDER, blob_code_begin, "CodeBlob::_code_begin") \
    E(NEEDED_IF(!HAS(blob_code_begin)), blob_code_offset, "CodeBlob::_code_offset") \
    E(NEEDED_IF(!HAS(nmethod_metadata_offset)), blob_mutable_data, "CodeBlob::_mutable_data") \
    E(NEEDED_IF(HAS(blob_mutable_data)), blob_relocation_size, "CodeBlob::_relocation_size") \
    E(NEEDED, nmethod_size, "nmethod") \
    E(NEEDED, nmethod_method, "CompiledMethod::_method|nmethod::_method") \
    E(NEEDED, nmethod_id, "nmethod::_compile_id") \
    E(NEEDED, nmethod_original_pc, "nmethod::_orig_pc_offset") \
    E(NEEDED, nmethod_pcs_offset, "nmethod::_scopes_pcs_offset") \
    E(OLDER, nmethod_pcs_end_offset, "nmethod::_dependencies_offset") \
    E(OLDER, nmethod_scopes_begin, "CompiledMethod::_scopes_data_begin") \
    E(NEEDED_IF(!HAS(nmethod_scopes_begin)), nmethod_scopes_offset, \
      "nmethod::_scopes_data_offset") \
    E(OLDER, nmethod_metadata_offset, "nmethod::_metadata_offset") \
    E(NEEDED_IF(!HAS(nmethod_pcs_end_offset)), nmethod_immutable_data, "nmethod::_immutable_data") \
    E(OLDER, nmethod_entry, "nmethod::_verified_entry_point") \
    E(NEEDED_IF(!HAS(nmethod_entry)), nmethod_entry_offset, "nmethod::_verified_entry_offset") \
    E(OLDER, nmethod_deopt, "CompiledMethod::_deopt_handler_begin") \
    E(WANTED_IF(HAS(nmethod_deopt)), nmethod_deopt_mh, "CompiledMethod::_deopt_mh_handler_begin") \
    E(WANTED_IF(!HAS(nmethod_deopt) && !HAS(nmethod_deopt_entry)), nmethod_deopt_offset, \
      "nmethod::_deopt_handler_offset|nmethod::_deoptimize_offset") \
    E(WANTED_IF(HAS(nmethod_deopt_offset)), nmethod_deopt_mh_offset, \
      "nmethod::_deopt_mh_handler_offset|" \
      "nmethod::_deoptimize_mh_offset") \
    E(NEWER, nmethod_deopt_entry, "nmethod::_deopt_handler_entry_offset") \
    E(NEEDED, pc_desc_size, "PcDesc") \
    E(NEEDED, pc_desc_offset, "PcDesc::_pc_offset") \
    E(NEEDED, pc_desc_scope, "PcDesc::_scope_decode_offset") \
    \
    E(NEEDED, interpreter, "AbstractInterpreter::_code") \
    E(NEEDED, queue_buffer, "StubQueue::_stub_buffer") \
    E(NEEDED, queue_end, "StubQueue::_queue_end") \
    E(NEEDED, codelet_size, "InterpreterCodelet::_size") \
    E(NEEDED, codelet_description, "InterpreterCodelet::_description") \
    E(NEEDED, call_stub_return, "StubRoutines::_call_stub_return_address") \
    E(NEEDED, call_wrapper_anchor, "JavaCallWrapper::_anchor") \
    E(NEWER, thaw_stub, "StubRoutines::_cont_returnBarrier")
/* clang-format on */

struct layout {
#define DECLARE_ENTRY(need, name, names) uint64_t name;
    LAYOUT_ENTRIES(DECLARE_ENTRY)
};

/* Gives the address in the process of one of libjvm's symbols, or 0. */
struct symbol_finder {
    uint64_t (*find)(void *context, const char *name);
    void *context;
};

/* Fails, naming what is missing, if this is not a HotSpot that can be read, or not yet. */
int layout_read(struct layout *layout, struct memory *memory, struct symbol_finder symbols);

/* Appends the names of what this JVM should have, but can be read without. */
void layout_append_missing(const struct layout *at, bool is_z, struct buffer *names);

/* The two things that every reader of a JVM needs. */
struct vm {
    struct memory *memory;
    const struct layout *at;
};
