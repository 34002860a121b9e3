from authors_env.networks.factory import SHIPPED, NetworkFactory, network_name

Design = NetworkFactory
__all__ = ["SHIPPED", "Design", "network_name"]
