// Descriptions by member pointers. Each structure goes up and comes back.
#include "support.hpp"

#include <cstdlib>
#include <string_view>

namespace {

struct point {
    float x, y;
};

void describe(cairn::fields<point> & /*unused*/) {}

struct label {
    const char *text;
};

void describe(cairn::fields<label> &f) {
    f.string(&label::text);
}

struct group;

struct named {
    long padding;
    label names[2];
};

struct node : named {
    node *children[2];
    group *owner;
    point *points;
    unsigned char point_count;
    const point *current;
    void *secret;
    bool has_number;
    union {
        long number;
        int *value;
    };
};

struct group {
    node **members;
    short member_count;
    char **words;
    void *bytes;
    double *square;
    int side;
};

void describe(cairn::fields<group> &f);

void describe(cairn::fields<node> &f) {
    f.nested(&node::names).pointer(&node::children).pointer(&node::owner);
    f.array(&node::points, &node::point_count).cursor(&node::current, &node::points);
    f.clear(&node::secret).when([](const node &n) { return !n.has_number; }).pointer(&node::value);
}

void describe(cairn::fields<group> &f) {
    f.pointer_array(&group::members, &group::member_count).string_array(&group::words, 1);
    f.array(&group::bytes, 4).array(&group::square, [](const group &g) { return g.side * g.side; });
}

struct undescribed {
    int *pointer;
};

static_assert(cairn::detail::is_described<node> && !cairn::detail::is_described<undescribed>);

struct sample {
    point points[3] = {{1, 2}, {3, 4}, {5, 6}};
    int value = 42;
    char word[5] = "word";
    char *words[1] = {word};
    double square[4] = {1, 2, 3, 4};
    node leaf{};
    node root{};
    node *members[2] = {&root, &leaf};
    group all{members, 2, words, word, square, 2};
};

void link(sample &s) {
    s.root.names[1].text = "root";
    s.root.children[1] = &s.leaf;
    s.root.owner = s.leaf.owner = &s.all;
    s.root.points = s.points;
    s.root.point_count = 3;
    s.root.current = s.points + 3;
    s.root.secret = &s.value;
    s.root.value = &s.value;
    s.leaf.has_number = true;
    s.leaf.number = 12345;
}

void every_kind_of_member_makes_the_round_trip() {
    sample s;
    link(s);
    {
        const cairn::deep_copy<node> on_device = cairn::to_device(&s.root);
        CHECK_EQ(kind_of(on_device.root()), CAIRN_KIND_DEVICE);
        const cairn::deep_copy<node> back = cairn::to_host(on_device.root());
        const node &root = *back.root();
        const group &all = *root.owner;
        CHECK(!root.names[0].text && root.names[1].text != s.root.names[1].text &&
              std::string_view(root.names[1].text) == "root");
        CHECK(!root.children[0] && root.children[1]->number == 12345 && !root.secret);
        CHECK(root.points != s.points && root.points[2].y == 6 && root.current == root.points + 3);
        CHECK(root.value != &s.value && *root.value == 42);
        CHECK(&all != &s.all && all.members[0] == &root && all.members[1]->owner == &all);
        CHECK(all.words[0] != s.word && all.words[0] == all.bytes && all.words[0][3] == 'd');
        CHECK(all.square != s.square && all.square[3] == 4);
    }
    CHECK_EQ(stats_of(CAIRN_KIND_DEVICE).live_blocks, 0);
}

void values_are_refreshed_both_ways() {
    sample s;
    link(s);
    cairn::deep_copy<node> on_device = cairn::to_device(&s.root);
    s.value = 43;
    on_device.refresh_from(&s.root);
    s.value = 0;
    on_device.write_back(&s.root);
    CHECK(s.value == 43 && s.root.value == &s.value);
    s.root.children[0] = &s.leaf;
    CHECK_EQ(refusal_of([&] { on_device.refresh_from(&s.root); }, "node"), CAIRN_SHAPE_CHANGED);
}

void errors_name_the_type_and_the_place() {
    sample s;
    link(s);
    s.all.member_count = -1;
    for (const char *words : {"`at byte 0`", "group`", "negative"}) {
        CHECK_EQ(refusal_of([&] { cairn::to_device(&s.root); }, words), CAIRN_BAD_ARGUMENT);
    }
}

void blocks_for_free_have_no_owner() {
    const label own{"text"};
    const cairn::deep_copy<label> on_device = cairn::to_device(&own);
    label *const back = cairn::to_malloc(on_device.root());
    CHECK(std::string_view(back->text) == "text");
    free(const_cast<char *>(back->text));
    free(back);
    CHECK_EQ(refusal_of([&] { cairn::deep_copy(on_device.root(), 1, CAIRN_DEVICE_TO_MALLOC); },
                        "to_malloc"),
             CAIRN_BAD_ARGUMENT);
}

struct qualified {
    int *const one;
    int *__restrict__ many;
};

void describe(cairn::fields<qualified> &f) {
    static int tries;
    f.pointer(&qualified::one);
    if (++tries == 1) {
        throw std::bad_alloc();
    }
    f.array(&qualified::many, 2);
}

void a_description_that_threw_is_made_afresh() {
    int one = 1;
    int many[] = {2, 3};
    const qualified own{&one, many};
    CHECK(runs_out([&] { cairn::to_device(&own); }));
    const cairn::deep_copy<qualified> back = cairn::to_host(cairn::to_device(&own).root());
    CHECK(*back.root()->one == 1 && back.root()->many != many && back.root()->many[1] == 3);
}

} // namespace

RUN_TESTS(TEST(every_kind_of_member_makes_the_round_trip), TEST(values_are_refreshed_both_ways),
          TEST(errors_name_the_type_and_the_place), TEST(blocks_for_free_have_no_owner),
          TEST(a_description_that_threw_is_made_afresh))
