// Types described by member pointers, for deep copies. Part of <cairn/cairn.hpp>.
//
//     struct node { node *left, *right; float *values; int count; };
//
//     inline void describe(cairn::fields<node> &f) {
//         f.pointer(&node::left).pointer(&node::right).array(&node::values, &node::count);
//     }
//
// `describe` stands in the type's own namespace, or for a type such as std::complex in cairn's.
// Every class that is reached needs one, if only an empty one: a forgotten description would
// otherwise give a shallow copy without a word.
#ifndef CAIRN_CPP_DESCRIPTION_HPP
#define CAIRN_CPP_DESCRIPTION_HPP

#include "base.hpp"

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace cairn {

template <class T> class fields;

namespace detail {

template <class T, class = void> inline constexpr bool is_described = false;
template <class T>
inline constexpr bool
    is_described<T, std::void_t<decltype(describe(std::declval<fields<T> &>()))>> = true;

template <class T> std::string name_of() {
    const std::string function = __PRETTY_FUNCTION__;
    const size_t start = function.find("T = ") + 4;
    return function.substr(start, function.find_first_of(";]", start) - start);
}

// A member's type, less const and __restrict__.
template <class M> using unqualified = decltype(cairn_unqualified_(std::declval<M>()));

// One description, and all that it points to.
struct record {
    cairn_type type{};
    std::vector<cairn_field> fields;
    std::deque<std::string> names;
    std::deque<std::function<int64_t(const void *)>> callbacks;
};

// The descriptions of all the types that one type reaches.
class catalogue {
  public:
    // The description is filled in by `complete`.
    template <class Qualified> const cairn_type *find() {
        using T = std::remove_cv_t<Qualified>;
        static_assert(!std::is_pointer_v<std::remove_all_extents_t<T>>,
                      "these values are pointers: use pointer_array or string_array");
        if constexpr (is_described<T>) {
            static char key;
            const auto [entry, is_new] = records.try_emplace(&key);
            if (is_new) {
                blank.emplace_back(&catalogue::fill<T>, &entry->second);
            }
            return &entry->second.type;
        } else {
            static_assert(std::is_scalar_v<std::remove_all_extents_t<T>>,
                          "this type needs a `void describe(cairn::fields<T> &)` beside it");
            return CAIRN_PLAIN;
        }
    }

    // Starts afresh, since an earlier try may have thrown midway.
    template <class T> const cairn_type *complete() {
        blank.clear();
        records.clear();
        const cairn_type *const root = find<T>();
        for (; !blank.empty(); blank.pop_front()) {
            std::invoke(blank.front().first, this, *blank.front().second);
        }
        return root;
    }

  private:
    template <class T> void fill(record &own) {
        fields<T> described(*this, own);
        describe(described);
        own.type = {own.names.emplace_back(name_of<T>()).c_str(), element_size<T>(), alignof(T),
                    own.fields.data(), own.fields.size()};
    }

    std::map<const void *, record> records;
    std::deque<std::pair<void (catalogue::*)(record &), record *>> blank;
};

// Never destroyed, so that it serves static objects to the end.
template <class T> const cairn_type *type_of() {
    static_assert(is_described<T>,
                  "this type needs a `void describe(cairn::fields<T> &)` beside it");
    static auto *const all = new catalogue;
    static const cairn_type *const type = all->complete<T>();
    return type;
}

} // namespace detail

// Members that are not named are copied as they are. A `length` is an integer member, a number, or
// a function of `const T &`; that and a `condition` follow the rules of cairn_field_callback.
template <class T> class fields {
  public:
    // U *member, or an array of them: each is null, or points to one value.
    template <class M, class B> fields &pointer(M B::*member) {
        using Pointer = detail::unqualified<std::remove_all_extents_t<M>>;
        using U = std::remove_pointer_t<Pointer>;
        static_assert(std::is_pointer_v<Pointer>, "this member is not a pointer");
        return add<U>(member, CAIRN_STORAGE_INLINE, CAIRN_ELEMENT_POINTER, count_in<M>());
    }

    // U *member, to `length` values; for void *, bytes.
    template <class M, class B, class Length> fields &array(M B::*member, Length length) {
        using U = std::remove_pointer_t<detail::unqualified<M>>;
        static_assert(!std::is_array_v<M> && std::is_pointer_v<detail::unqualified<M>>,
                      "this member is not a pointer");
        using Value = std::conditional_t<std::is_void_v<U>, char, U>;
        return add<Value>(member, CAIRN_STORAGE_POINTED, CAIRN_ELEMENT_VALUE, length);
    }

    template <class U, class B, class Length> fields &pointer_array(U **B::*member, Length length) {
        return add<U>(member, CAIRN_STORAGE_POINTED, CAIRN_ELEMENT_POINTER, length);
    }

    // char *member, or an array of them.
    template <class M, class B> fields &string(M B::*member) {
        static_assert(std::is_convertible_v<std::remove_all_extents_t<M>, const char *>);
        return add<char>(member, CAIRN_STORAGE_INLINE, CAIRN_ELEMENT_STRING, count_in<M>());
    }

    template <class C, class B, class Length> fields &string_array(C **B::*member, Length length) {
        static_assert(std::is_same_v<const C, const char>);
        return add<char>(member, CAIRN_STORAGE_POINTED, CAIRN_ELEMENT_STRING, length);
    }

    // A described struct that lies in this one, or an array of them.
    template <class M, class B> fields &nested(M B::*member) {
        return add<std::remove_all_extents_t<M>>(member, CAIRN_STORAGE_INLINE, CAIRN_ELEMENT_VALUE,
                                                 count_in<M>());
    }

    // A pointer into the array that `start` points to, or just past its end.
    template <class U, class B, class S, class C> fields &cursor(U *B::*member, S *C::*start) {
        add<char>(member, CAIRN_STORAGE_INLINE, CAIRN_ELEMENT_CURSOR, 1);
        own.fields.back().sibling_offset = offset_of(start);
        own.fields.back().sibling_size = sizeof(void *);
        return *this;
    }

    // A pointer that is null in the copy.
    template <class U, class B> fields &clear(U *B::*member) {
        return add<char>(member, CAIRN_STORAGE_INLINE, CAIRN_ELEMENT_CLEARED, 1);
    }

    // For a member of a union: the next one counts only if `condition` holds.
    template <class Condition> fields &when(Condition condition) {
        cairn_field &field = own.fields.emplace_back();
        field.name = "a condition";
        field.element = CAIRN_ELEMENT_CONDITION;
        set_callback(field, std::move(condition));
        return *this;
    }

  private:
    friend class detail::catalogue;

    fields(detail::catalogue &types, detail::record &record) : all(types), own(record) {}

    template <class M> static constexpr size_t count_in() {
        if constexpr (std::is_array_v<M>) {
            return std::extent_v<M> * count_in<std::remove_extent_t<M>>();
        } else {
            return 1;
        }
    }

    // Through storage for a T, of which no byte is read.
    template <class M, class B> static size_t offset_of(M B::*member) {
        static_assert(std::is_base_of_v<B, T> || std::is_same_v<B, T>,
                      "this is another type's member");
        std::allocator<T> storage;
        T *const object = storage.allocate(1);
        const size_t offset = reinterpret_cast<uintptr_t>(std::addressof(object->*member)) -
                              reinterpret_cast<uintptr_t>(object);
        storage.deallocate(object, 1);
        return offset;
    }

    template <class Function> void set_callback(cairn_field &field, Function function) {
        using callback = std::function<int64_t(const void *)>;
        field.user = &own.callbacks.emplace_back([function](const void *object) {
            return static_cast<int64_t>(std::invoke(function, *static_cast<const T *>(object)));
        });
        field.callback = [](const void *object, void *user) noexcept {
            return (*static_cast<const callback *>(user))(object);
        };
    }

    template <class Length> void set_length(cairn_field &field, Length length) {
        if constexpr (std::is_member_object_pointer_v<Length>) {
            using Integer = std::decay_t<std::invoke_result_t<Length, const T &>>;
            static_assert(std::is_integral_v<Integer>, "a length is an integer");
            field.sibling_offset = offset_of(length);
            field.sibling_size = sizeof(Integer);
            field.sibling_is_signed = std::is_signed_v<Integer>;
        } else if constexpr (std::is_integral_v<Length>) {
            field.length = static_cast<size_t>(length);
        } else {
            set_callback(field, std::move(length));
        }
    }

    template <class Value, class M, class B, class Length>
    fields &add(M B::*member, cairn_storage storage, cairn_element element, Length length) {
        cairn_field field{};
        field.offset = offset_of(member);
        field.name = own.names.emplace_back("at byte " + std::to_string(field.offset)).c_str();
        field.size = sizeof(M); // NOLINT(bugprone-sizeof-expression)
        field.storage = storage;
        field.element = element;
        field.type = all.find<Value>();
        field.value_size = sizeof(Value);
        field.value_alignment = alignof(Value);
        set_length(field, std::move(length));
        own.fields.push_back(field);
        return *this;
    }

    detail::catalogue &all;
    detail::record &own;
};

} // namespace cairn

#endif
