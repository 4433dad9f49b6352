#include "host/pack/accounts.h"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

static void add_user(GString *text, GHashTable *seen, uint32_t uid)
{
    const struct passwd *user =
        g_hash_table_add(seen, GUINT_TO_POINTER(uid)) ? getpwuid(uid) : NULL;
    const bool own = uid == getuid();

    if (user)
        g_string_append_printf(text, "%s:x:%u:%u::%s:%s\n", user->pw_name, uid, user->pw_gid,
                               own ? user->pw_dir : "/", own ? user->pw_shell : "");
}

static void add_group(GString *text, GHashTable *seen, uint32_t gid)
{
    const struct group *group =
        g_hash_table_add(seen, GUINT_TO_POINTER(gid)) ? getgrgid(gid) : NULL;

    if (group)
        g_string_append_printf(text, "%s:x:%u:\n", group->gr_name, gid);
}

void pack_accounts(struct pack *pack)
{
    g_autoptr(GString) users = g_string_new(""), groups = g_string_new("");
    g_autoptr(GHashTable) uids = g_hash_table_new(NULL, NULL), gids = g_hash_table_new(NULL, NULL);
    const struct initrd_file *file;

    add_user(users, uids, getuid());
    add_group(groups, gids, getgid());
    for (uint32_t i = 0; (file = pack_file(pack, i)); i++) {
        add_user(users, uids, file->uid);
        add_group(groups, gids, file->gid);
    }
    pack_stand_in(pack, "/etc", "passwd", users->str);
    pack_stand_in(pack, "/etc", "group", groups->str);
}
