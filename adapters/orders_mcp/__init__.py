"""The `orders` MCP tools: as a back end for the shop, and served by the desk itself."""

from helpkin import Environment, Extension
from helpkin.shop import Shop

extension = Extension()


@extension.backend("mcp", kind="shop")
def open_orders_server(env: Environment) -> Shop:
    # The MCP library is slow to import, so only a desk that uses it does.
    from helpkin.adapters.mcp.servers import Servers
    from helpkin.adapters.orders_mcp.backend import McpShop

    servers = env.mcp_servers()
    assert isinstance(servers, Servers)
    return McpShop(servers, env.desk.currency, env.desk.timezone)
