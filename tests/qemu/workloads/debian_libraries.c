/* One line from each of three libraries that were built for Linux. */
#include <lua5.4/lauxlib.h>
#include <lua5.4/lualib.h>
#include <lzma.h>
#include <sqlite3.h>
#include <stdio.h>

static int print_row(void *unused, int count, char **values, char **names)
{
    return puts(values[0]) < 0;
}

static int query(void)
{
    sqlite3 *db;

    return sqlite3_open(":memory:", &db) ||
           sqlite3_exec(db,
                        "create table t as with recursive n(i) as (select 1 union all select i + 1 "
                        "from n where i < 2000) select i, sqrt(i) r from n; create index x on t(r);"
                        "select round(sum(r), 6) || date(1e9, 'unixepoch', 'localtime') from t",
                        print_row, NULL, NULL);
}

static int script(void)
{
    lua_State *lua = luaL_newstate();

    luaL_openlibs(lua);
    return luaL_dostring(lua, "print(pcall(error, 0x1.8p1), tonumber('2.5e3'), io.open('none') == "
                              "nil, os.date('%c', os.time{year = 2000, month = 14, day = 29}))");
}

static int compress(void)
{
    static uint8_t in[50000], out[50000];
    size_t size = 0;

    for (size_t i = 0; i < sizeof in; i++)
        in[i] = (uint8_t)(i * i >> 9);
    return lzma_easy_buffer_encode(1, LZMA_CHECK_CRC64, NULL, in, sizeof in, out, &size,
                                   sizeof out) ||
           printf("%zu %x\n", size, lzma_crc32(out, size, 0)) < 0;
}

int main(void)
{
    return query() || script() || compress();
}
